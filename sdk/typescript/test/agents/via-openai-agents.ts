import { subjects } from "../adapters/openai-agents-subject.ts";
import { main } from "../adapters/program.ts";

await main(subjects.run);
