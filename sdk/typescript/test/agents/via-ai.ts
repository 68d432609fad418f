import { subjects } from "../adapters/ai-subject.ts";
import { main } from "../adapters/program.ts";

await main(subjects.generateText);
