/** What the programs in ../agents share. tests/sdk/behaviours says what they must do. */

import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { Client } from "../../src/index.ts";
import type { Subject } from "./script.ts";

export async function main(subject: Subject): Promise<void> {
  const [folder = "", option] = process.argv.slice(2);
  const file = join(folder, "state");
  const calls: object[] = JSON.parse(readFileSync(join(folder, "calls.json"), "utf8"));
  const refund = {
    schema: z.object({ order: z.int(), amount: z.int() }),
    review: { editable: true },
    execute(input: object) {
      appendFileSync(join(folder, "ran.jsonl"), `${JSON.stringify(input)}\n`);
      return "Refunded.";
    },
  };
  const agent = subject({ refund }, [
    calls.map((input, index) => ({ id: `call-${index}`, tool: "refund", input })),
  ]);

  const { status } = await agent.run({
    client: new Client({ patienceSeconds: 1 }),
    runId: basename(folder),
    ...(existsSync(file) ? { state: readFileSync(file, "utf8") } : { input: "Refund these." }),
    waitSeconds: option === "--wait" ? Infinity : 0,
    save(state) {
      writeFileSync(`${file}.${process.pid}`, state);
      renameSync(`${file}.${process.pid}`, file);
    },
  });
  console.log(JSON.stringify(status === "waiting" ? { status } : { status, told: agent.told() }));
}
