// Has conversations through React's two `useStream` hooks, and prints the messages of every render.

import { readFileSync, writeFileSync } from "node:fs";
import { useStream as useSdkStream } from "@langchain/langgraph-sdk/react";
import { useStream as useReactStream } from "@langchain/react";
import { createElement } from "react";
import { create } from "react-test-renderer";

const HOOKS = { sdk: useSdkStream, react: useReactStream };
const { url, headers, conversations } = JSON.parse(readFileSync(0, "utf8"));

function drawn({ type, content, tool_calls, tool_call_chunks }) {
  const text = typeof content === "string" ? content : content.map((block) => block.text ?? "").join("");
  const calls = (tool_calls ?? []).map((call) => call.args);
  return { type, text, calls, raw: JSON.stringify([content, tool_calls, tool_call_chunks]) };
}

async function until(condition) {
  do await new Promise((resolve) => setTimeout(resolve, 20));
  while (!condition());
}

async function converse({ hook, graph, thread, turns, receipt }) {
  const renders = [];
  let stream;

  function Chat() {
    stream = HOOKS[hook]({ apiUrl: url, defaultHeaders: headers, assistantId: graph, threadId: thread });
    renders.push(stream.messages.map(drawn));
    if (renders.at(-1).some(({ type, text }) => type === "ai" && text)) writeFileSync(receipt, "");
    return null;
  }

  const page = create(createElement(Chat));
  await until(() => stream && !stream.isThreadLoading);
  for (const content of turns) {
    await stream.submit({ messages: [{ type: "human", content }] });
    await until(() => !stream.isLoading);
    if (stream.error) throw stream.error;
    // A hook may hear that the run has ended before it has drawn the last message.
    const { values } = await (await fetch(`${url}/threads/${thread}/state`, { headers })).json();
    const giveUpAt = Date.now() + 30_000;
    await until(() => renders.at(-1).at(-1)?.text === drawn(values.messages.at(-1)).text || Date.now() > giveUpAt);
  }
  page.unmount();
  return renders;
}

process.stdout.write(JSON.stringify(await Promise.all(conversations.map(converse))), () => process.exit());
