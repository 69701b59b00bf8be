// @ts-check
// Calls one tool with the official TypeScript client, approves what it is asked, and prints what happened.
// Usage: node mcp-client.mjs (legacy|auto) TOOL ARGUMENTS (URL | COMMAND...)
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, name, input, target, ...args] = process.argv.slice(2);
const transport = target.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(target), {
      requestInit: { headers: { Authorization: `Bearer ${process.env.ESTRIBO_TOKEN}` } },
    })
  : new StdioClientTransport({ command: target, args });
const client = new Client(
  { name: "estribo-tests", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: mode === "legacy" ? "legacy" : "auto" } },
);

/** @type {string[]} */
const asked = [];
client.setRequestHandler("elicitation/create", async (request) => {
  asked.push(request.params.message);
  return { action: "accept", content: {} };
});

await client.connect(transport);
await client.listTools(); // so that the client holds the result to the output schema
const result = await client.callTool({ name, arguments: JSON.parse(input) });
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), asked, output: result.structuredContent, result }));
await client.close();
