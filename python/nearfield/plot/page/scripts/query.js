// Parsing a search. Any text is valid, so that results can follow each key press.
//
//   query = all ("OR" all)*    all = (["AND"] term)*    term = ("-" | "NOT") term | "(" query ")" | text

const TOKEN = /["“”][^"“”]*["“”]?|[()]|-(?=[^\s\d-])|[^\s()"“”]+/g;

// Returns a tree of { text }, { not }, { all } and { any } nodes, or null if there is no term.
export function parseQuery(query) {
  const tokens = query.match(TOKEN) ?? [];
  let position = 0;

  function combineNodes(operator, nodes) {
    const operands = nodes.filter(Boolean);
    return operands.length > 1 ? { [operator]: operands } : operands[0] ?? null;
  }

  const isAtTerm = () => position < tokens.length && ![")", "OR"].includes(tokens[position]);

  function parseTerm() {
    const token = tokens[position++];
    if (token === "AND") return null;
    if (token === "-" || token === "NOT") {
      const operand = isAtTerm() ? parseTerm() : null;
      return operand && { not: operand };
    }
    if (token === "(") return parseGroup();
    const text = token.replace(/["“”]/g, "");
    return text.trim() ? { text } : null;
  }

  // Consumes the closing parenthesis, if there is one.
  function parseGroup() {
    const alternatives = [];
    do {
      const terms = [];
      while (isAtTerm()) terms.push(parseTerm());
      alternatives.push(combineNodes("all", terms));
    } while (tokens[position++] === "OR");
    return combineNodes("any", alternatives);
  }

  const groups = [];
  while (position < tokens.length) groups.push(parseGroup());
  return combineNodes("all", groups);
}
