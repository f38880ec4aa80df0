const CUSTOMER = "customer|client|user|visitor|kunde|客户|用户";
const NAMES = `${CUSTOMER}|agent|assistant|support|operator|rep|客服`;
const labelAfter = (start) =>
  new RegExp(`(?:${start})(?:\\[[^\\]\\n]{1,30}\\] *)?(${NAMES}) ?(?:\\([^)\\n]{1,40}\\))?[:：]`, "i");

/** "Customer: ... Agent: ..." as its turns. Any other text is one turn of the customer's. */
export function turnsIn(text) {
  const whole = [{ role: "user", content: text.trim() }];
  if (!labelAfter("^").test(text.trim())) return whole;
  // Where the turns have a line each, a name within a line is only a word.
  const isOnLines = labelAfter("\\n\\s*").test(text.trim());
  const [, ...parts] = text.trim().split(labelAfter(isOnLines ? "^|\\n\\s*" : "^|\\s"));
  const turns = [];
  for (let n = 0; n < parts.length; n += 2) {
    const role = CUSTOMER.split("|").includes(parts[n].toLowerCase()) ? "user" : "assistant";
    if (parts[n + 1].trim()) turns.push({ role, content: parts[n + 1].trim() });
  }
  return turns.length ? turns : whole;
}
