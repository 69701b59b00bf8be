// An MCP Apps host, on the official bridge. It runs in the browser.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, PostMessageTransport, getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";

// What a host allows a widget that declares no origins.
const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">`;

const info = { name: "test-host", version: "1" };
const client = new Client(info, { capabilities: { elicitation: { form: {} } } });

export const host = {
  /** @type {{message: string, answer: (action: "accept" | "decline") => void}[]} */
  confirmations: [],
  /** @type {string[]} */
  links: [],
  html: "",

  /** @param {Record<string, unknown>} request */
  async suggest(request) {
    client.setRequestHandler("elicitation/create", ({ params }) => new Promise((resolve) => {
      host.confirmations.push({ message: params.message, answer: (action) => resolve({ action, content: {} }) });
    }));
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", location.href)));
    const { tools } = await client.listTools();
    const uri = getToolUiResourceUri(tools.find((tool) => tool.name === "suggest_gifts") ?? {}) ?? "";
    const [page] = (await client.readResource({ uri })).contents;
    host.html = "text" in page ? page.text : "";
    return { tools: tools.map((tool) => tool.name), result: await client.callTool({ name: "suggest_gifts", arguments: request }) };
  },

  /** @type {(name: string, theme: "light" | "dark", result: Parameters<AppBridge["sendToolResult"]>[0]) => Promise<void>} */
  async show(name, theme, result) {
    const frame = document.body.appendChild(document.createElement("iframe"));
    frame.name = name;
    frame.sandbox.add("allow-scripts");
    frame.style.cssText = "display: block; width: 100%; border: 0";
    const bridge = new AppBridge(client, info, { serverTools: {}, openLinks: {} }, { hostContext: { theme } });
    bridge.onsizechange = ({ height }) => void (frame.style.height = `${height}px`);
    bridge.onopenlink = async ({ url }) => (host.links.push(url), {});
    bridge.oninitialized = async () => {
      await bridge.sendToolInput({ arguments: {} });
      await bridge.sendToolResult(result);
    };
    const inner = /** @type {Window} */ (frame.contentWindow);
    await bridge.connect(new PostMessageTransport(inner, inner));
    frame.srcdoc = host.html.replace("<title>", `${policy}<title>`);
  },
};
