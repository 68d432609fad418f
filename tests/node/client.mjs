// `client.mjs 1|2 CALLS COMMAND [ARG]...` makes those calls with an official TypeScript client of
// that major version, and prints the results. A call with `task` asks for one.
const [major, calls, command, ...args] = process.argv.slice(2);
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const [{ Client }, { StdioClientTransport }] = await Promise.all(
  modules[major].map((name) => import(name)),
);

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();

async function asTask(call) {
  let last;
  for await (last of client.experimental.tasks.callToolStream(call, undefined, { task: {} }));
  return last.result ?? { error: String(last.error) };
}

const results = [];
for (const { task, ...call } of JSON.parse(calls)) {
  results.push(await (task ? asTask(call) : client.callTool(call)));
}
console.log(JSON.stringify(results));
await client.close();
