// Completion and hover in profiles and config.yaml, from their JSON Schemas.

import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import { isPair, isScalar, isSeq, parseDocument, visit } from "yaml";

const CURSOR = "agentlsCursor";
const FILES = {
  profile: "**/{.agentls,agentls}/agents/*.{yaml,yml}",
  config: "**/{.agentls,agentls}/config.{yaml,yml}",
};

interface Schema {
  $ref?: string;
  anyOf?: Schema[];
  type?: string;
  description?: string;
  enum?: unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}

/** Keys, with 0 for an item of a list. */
type Path = (string | 0)[];

/** The schema itself, and all that it refers to or offers as alternatives. */
function expand(schema: Schema, root: Schema): Schema[] {
  const referred = schema.$ref
    ?.split("/")
    .slice(1)
    .reduce((parent, key) => (parent as Record<string, Schema>)[key] ?? {}, root);
  const others = [...(schema.anyOf ?? []), ...(referred ? [referred] : [])];
  return [schema, ...others.flatMap((other) => expand(other, root))];
}

function schemasAt(path: Path, root: Schema): Schema[] {
  let found = [root];
  for (const step of path) {
    found = found.flatMap((schema) => {
      const next =
        step === 0 ? schema.items : (schema.properties?.[step] ?? schema.additionalProperties);
      return typeof next === "object" ? expand(next, root) : [];
    });
  }
  return found;
}

/** Parses the text with a marker for the word at the cursor, since half a key is not YAML. */
function locate(document: vscode.TextDocument, word: vscode.Range): Path | undefined {
  const text = document.getText();
  const before = text.slice(0, document.offsetAt(word.start));
  const after = text.slice(document.offsetAt(word.end));
  const startsLine = /(^|\n) *$/.test(before) && !after.startsWith(":");
  let found: Path | undefined;
  visit(parseDocument(before + CURSOR + (startsLine ? ":" : "") + after), {
    Scalar(role, node, ancestors) {
      if (node.value !== CURSOR) return;
      found = ancestors.slice(0, role === "key" ? -1 : undefined).flatMap((parent): Path => {
        if (isSeq(parent)) return [0];
        return isPair(parent) && isScalar(parent.key) ? [String(parent.key.value)] : [];
      });
      return visit.BREAK;
    },
  });
  return found;
}

function completions(schemas: Schema[], wantsKeys: boolean): vscode.CompletionItem[] {
  const items = new Map<string, vscode.CompletionItem>();
  for (const schema of schemas) {
    for (const value of schema.enum ?? (schema.type === "boolean" ? [true, false] : [])) {
      const label = String(value);
      items.set(label, new vscode.CompletionItem(label, vscode.CompletionItemKind.EnumMember));
    }
    for (const [key, property] of Object.entries((wantsKeys && schema.properties) || {})) {
      const item = new vscode.CompletionItem(key, vscode.CompletionItemKind.Property);
      item.insertText = `${key}: `;
      item.documentation = new vscode.MarkdownString(property.description);
      items.set(key, item);
    }
  }
  return [...items.values()];
}

function provide(pattern: string, schemaFile: string): vscode.Disposable[] {
  let loaded: Schema | undefined;
  const root = (): Schema => (loaded ??= JSON.parse(readFileSync(schemaFile, "utf8")) as Schema);
  const wordAt = (document: vscode.TextDocument, at: vscode.Position): vscode.Range =>
    document.getWordRangeAtPosition(at, /\w[\w-]*/) ?? new vscode.Range(at, at);
  // That extension does the same from our `yamlValidation` entries.
  const isServed = (): boolean => Boolean(vscode.extensions.getExtension("redhat.vscode-yaml"));

  return [
    vscode.languages.registerCompletionItemProvider(
      { pattern },
      {
        provideCompletionItems(document, position) {
          const word = wordAt(document, position);
          const path = !isServed() && locate(document, word);
          const before = document.lineAt(position).text.slice(0, word.start.character);
          return path ? completions(schemasAt(path, root()), !/:\s*$/.test(before)) : [];
        },
      },
    ),
    vscode.languages.registerHoverProvider(
      { pattern },
      {
        provideHover(document, position) {
          const word = wordAt(document, position);
          const path = !isServed() && locate(document, word);
          const schemas = path ? schemasAt([...path, document.getText(word)], root()) : [];
          const description = schemas.find((schema) => schema.description)?.description;
          return description ? new vscode.Hover(description, word) : undefined;
        },
      },
    ),
  ];
}

export function helpInProfiles(context: vscode.ExtensionContext): vscode.Disposable[] {
  return Object.entries(FILES).flatMap(([name, pattern]) =>
    provide(pattern, context.asAbsolutePath(`dist/${name}.schema.json`)),
  );
}
