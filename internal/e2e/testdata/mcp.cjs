// node mcp.cjs <command> <args…>: starts that MCP server with the official
// TypeScript client, prints its tools' names, and then answers each line
// {name, arguments} of standard input with a line that holds the tool's result.
const { createInterface } = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const [command, ...args] = process.argv.slice(2);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
  for await (const line of createInterface({ input: process.stdin })) {
    const { isError, content } = await client.callTool(JSON.parse(line));
    console.log(JSON.stringify({ isError, text: content[0].text }));
  }
  await client.close();
}

main();
