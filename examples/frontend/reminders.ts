/** Show a thread as its user wrote it. Copy this file into your front end: it has no dependencies. */

type Content = string | unknown[];
type Fields = Record<string, unknown>;

export interface Message {
  content?: unknown;
  additional_kwargs?: unknown;
}

const CALL_FIELDS = ["tool_calls", "invalid_tool_calls", "tool_call_chunks"];
const CALL_BLOCKS: unknown[] = ["tool_use", "tool_call", "tool_call_chunk", "function_call", "input_json_delta"];

/** Drop synthetic messages, held calls and withdrawn answers, and strip the rest. */
export function visibleMessages<M extends Message>(messages: readonly M[]): M[] {
  return withoutTakenBack(messages)
    .filter((message) => !isSyntheticReminder(message))
    .map(stripReminders);
}

/** Whether a tool result stands in for a call that was held and never ran. */
export function isHeld(message: Message): boolean {
  return isObject(message.additional_kwargs) && message.additional_kwargs.langgraph_reminders_held === true;
}

/** Whether a message is a reminder that withdraws the answer before it. */
function withdraws(message: Message | undefined): boolean {
  if (!message || !isSyntheticReminder(message)) return false;
  const record = (message.additional_kwargs as Fields).lc_data;
  return isObject(record) && record.withdraws === true;
}

function isFromModel({ type, role }: Fields): boolean {
  return type === "ai" || type === "AIMessageChunk" || role === "assistant";
}

/** Drop withdrawn answers, and held calls with their results and with what the model said beside them. */
function withoutTakenBack<M extends Message>(messages: readonly M[]): M[] {
  const kept: M[] = [];
  let held: unknown[] = [];
  for (const [index, message] of [...messages.entries()].reverse()) {
    if (isHeld(message)) {
      held.push((message as Fields).tool_call_id || null);
    } else if (held.length && hasCalls(message as Fields)) {
      const rest = withoutCalls(message as Fields, held);
      if (hasCalls(rest)) kept.push(rest as M);
      held = [];
    } else if (!(withdraws(messages[index + 1]) && isFromModel(message as Fields))) {
      kept.push(message);
    }
  }
  return kept.reverse();
}

function hasCalls(message: Fields): boolean {
  return CALL_FIELDS.some((field) => isSet(message[field]));
}

function withoutCalls(message: Fields, ids: unknown[]): Fields {
  const stays = (call: unknown) => !ids.includes((isObject(call) && (call.call_id || call.id)) || null);
  const additional_kwargs: Fields = isObject(message.additional_kwargs) ? { ...message.additional_kwargs } : {};
  delete additional_kwargs.tool_calls;
  const rest: Fields = { ...message, additional_kwargs };
  for (const field of CALL_FIELDS) {
    const calls = message[field];
    if (Array.isArray(calls)) rest[field] = calls.filter(stays);
  }
  if (Array.isArray(message.content)) {
    rest.content = message.content.filter((block) => {
      const inner = isObject(block) && block.type === "non_standard" ? block.value : block;
      return !(isObject(inner) && CALL_BLOCKS.includes(inner.type)) || stays(inner);
    });
  }
  return rest;
}

/** Whether a message is nothing but reminders. Text never decides. */
export function isSyntheticReminder(message: Message): boolean {
  return isObject(message.additional_kwargs) && message.additional_kwargs.lc_source === "reminder";
}

/** The message as the user sent it. Only what the metadata lists is removed, so tags that the user typed stay. */
export function stripReminders<M extends Message>(message: M): M {
  if (!isObject(message.additional_kwargs) || !("langgraph_reminders" in message.additional_kwargs)) return message;
  const { langgraph_reminders: record, ...additional_kwargs } = message.additional_kwargs;
  const { content } = message;
  if (!isObject(record) || !(typeof content === "string" || Array.isArray(content))) {
    return { ...message, additional_kwargs };
  }
  return { ...message, additional_kwargs, content: unfold(content, record) };
}

/** Undo the insertions, last first. Clients can write metadata, so a part that makes no sense is skipped. */
function unfold(content: Content, record: Fields): Content {
  const parts = Array.isArray(record.parts) ? record.parts.filter(isObject) : [];
  for (const part of parts.reverse()) {
    content = isSet(part.block) ? cutBlock(content, part) : cutText(content, part);
  }
  if (isSet(record.was_string) && Array.isArray(content) && content.length <= 1) {
    return content.length ? (textOf(content[0]) ?? content) : "";
  }
  return content;
}

function cutBlock(content: Content, { side }: Fields): Content {
  if (typeof content === "string" || textOf(content.at(side === "before" ? 0 : -1)) === undefined) return content;
  return side === "before" ? content.slice(1) : content.slice(0, -1);
}

/** Cut from the outermost text on the part's side. */
function cutText(content: Content, part: Fields): Content {
  if (typeof content === "string") return cut(content, part);
  const hosts = content.flatMap((block, index) => (textOf(block) === undefined ? [] : [index]));
  const host = hosts.at(part.side === "before" ? 0 : -1);
  return content.map((block, index) => {
    if (index !== host) return block;
    const text = cut(textOf(block)!, part);
    return isObject(block) ? { ...block, text } : text;
  });
}

/** Remove all up to the `count`th marker from the outer end. */
function cut(text: string, { side, marker, count }: Fields): string {
  if (marker === undefined || marker === null) return ""; // There was no text to join, so all of it is the reminder.
  if (typeof marker !== "string" || !marker || typeof count !== "number" || !Number.isInteger(count)) return text;
  let kept = text;
  for (let found = 0; found < count; found++) {
    const at = side === "before" ? kept.indexOf(marker) : kept.lastIndexOf(marker);
    if (at < 0) return text;
    kept = side === "before" ? kept.slice(at + marker.length) : kept.slice(0, at);
  }
  return kept;
}

function textOf(block: unknown): string | undefined {
  const text = isObject(block) && block.type === "text" ? block.text : block;
  return typeof text === "string" ? text : undefined;
}

/** A flag as the Python stripper reads it: an empty array or object is false too. */
function isSet(flag: unknown): boolean {
  return Boolean(flag) && (typeof flag !== "object" || Object.keys(flag as object).length > 0);
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
