/** Show a thread as its user wrote it. Copy this file into your front end: it has no dependencies. */

type Content = string | unknown[];
type Fields = Record<string, unknown>;

export interface Message {
  content?: unknown;
  additional_kwargs?: unknown;
}

/** Drop the messages that hold only reminders, and strip the rest. */
export function visibleMessages<M extends Message>(messages: readonly M[]): M[] {
  return messages.filter((message) => !isSyntheticReminder(message)).map(stripReminders);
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
