// The only place where text becomes HTML. Raw HTML is escaped, and nothing gets an `href` or `src`.

import hljs from "highlight.js/lib/common";
import markdownIt from "markdown-it";
import { useMemo, useRef } from "preact/hooks";
import { follow, host } from "./host";

const MAX_HIGHLIGHTED = 20_000;
const PATH =
  /^(?:[\w.@-]*\/[\w./@-]*\.\w+|[\w.-]+\.\w+(?=:)|[\w-]+\.(?:py|[cm]?[jt]sx?|rs|go|lua|rb|java|cs|[ch](?:pp)?|sh|md|txt|json|toml|ya?ml|s?css|html|sql))(?::\d+(?:[-:]\d+)?)?$/;

const md = markdownIt({ html: false, linkify: true });
const { escapeHtml } = md.utils;
const { rules } = md.renderer;
type Token = ReturnType<typeof md.parse>[number];

md.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// Any target is safe here: the extension follows only web addresses and files.
md.validateLink = () => true;

function link(target: string): string {
  const quoted = escapeHtml(/^https?:/i.test(target) ? target : md.normalizeLinkText(target));
  return `<a role="link" tabindex="0" data-target="${quoted}" title="${quoted}">`;
}

function button(action: string, icon: string, label: string): string {
  return `<button class="icon codicon codicon-${icon}" data-action="${action}" title="${label}" aria-label="${label}"></button>`;
}

rules.link_open = (tokens, index) => link(String(tokens[index]?.attrGet("href")));
rules.image = (tokens, index) => {
  const source = String(tokens[index]?.attrGet("src"));
  return `${link(source)}${escapeHtml(`Image: ${tokens[index]?.content || source}`)}</a>`;
};
rules.code_inline = (tokens, index) => {
  const text = tokens[index]?.content ?? "";
  const code = `<code>${escapeHtml(text)}</code>`;
  const isPath = text.length < 300 && PATH.test(text) && tokens[index - 1]?.type !== "link_open";
  return isPath ? `${link(text)}${code}</a>` : code;
};
rules.fence = rules.code_block = (tokens, index) => {
  const { content = "", info = "" } = tokens[index] ?? {};
  const language = info.trim().split(/\s/)[0] ?? "";
  const html =
    hljs.getLanguage(language) && content.length < MAX_HIGHLIGHTED
      ? hljs.highlight(content, { language }).value
      : escapeHtml(content);
  const actions = button("insert", "insert", "Insert at Cursor") + button("copy", "copy", "Copy");
  return `<div class="code"><div class="toolbar">${actions}</div><pre><code>${html}</code></pre></div>`;
};
// The content security policy forbids the inline styles that alignment would use.
rules.th_open = rules.td_open = (tokens, index) => {
  const side = /left|center|right/.exec(String(tokens[index]?.attrGet("style")))?.[0] ?? "left";
  return `<${tokens[index]?.tag} class="${side}">`;
};

/** The HTML of each top-level block, by its source. A growing text renders only its new ones. */
function renderBlocks(text: string, earlier: Map<string, string>): [string, string][] {
  const lines = text.split(/\r\n?|\n/);
  const groups: Token[][] = [];
  const found: { references?: Record<string, { href: string; title: string }> } = {};
  for (const token of md.parse(text, found)) {
    if (token.level === 0 && token.nesting >= 0) groups.push([]);
    groups.at(-1)?.push(token);
  }
  // A late definition can complete an early link.
  const definitions = JSON.stringify(found.references ?? "");
  return groups.map((group) => {
    const source = definitions + lines.slice(...(group[0]?.map ?? [])).join("\n");
    return [source, earlier.get(source) ?? md.renderer.render(group, md.options, {})];
  });
}

function activate(event: Event): void {
  const element = (event.target as Element).closest<HTMLElement>("[data-target], [data-action]");
  const { target, action } = element?.dataset ?? {};
  if (target) follow(target);
  if (action === "copy" || action === "insert") {
    const text = element?.closest(".code")?.querySelector("code")?.textContent ?? "";
    host.postMessage({ type: action, text });
  }
}

export function Markdown({ text }: { text: string }) {
  const rendered = useRef<[string, string][]>([]);

  rendered.current = useMemo(() => renderBlocks(text, new Map(rendered.current)), [text]);
  return (
    <div
      class="markdown"
      onClick={activate}
      onKeyDown={(event) => {
        if (event.key === "Enter" && event.target instanceof HTMLAnchorElement) activate(event);
      }}
    >
      {rendered.current.map(([, html], index) => (
        <div key={index} dangerouslySetInnerHTML={{ __html: html }} />
      ))}
    </div>
  );
}
