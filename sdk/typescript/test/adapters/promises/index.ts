/** What each adapter promises, beyond the behaviours that it shares with the Python ones. */

import { describe } from "node:test";
import { agents } from "../agents.ts";
import type { Subject } from "../script.ts";
import { guardsArguments } from "./arguments.ts";
import { pausesAndResumes } from "./pausing.ts";
import { guardsTheRun } from "./runs.ts";

/** `everyWay` get the tests in which the way of calling the framework can matter. */
export function keepsItsPromises(everyWay: Record<string, Subject>): void {
  for (const [name, subject] of Object.entries(everyWay)) {
    describe(name, () => pausesAndResumes(agents(subject)));
  }
  describe("the arguments", () => guardsArguments(agents(Object.values(everyWay)[0] as Subject)));
  describe("the run", () => guardsTheRun(agents(Object.values(everyWay)[0] as Subject)));
}
