// The question browser. Every piece of data goes into the page as a text node, never as markup.
"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { judges, causes, lines, questions } = JSON.parse(byId("data").textContent);
const SIGNS = { correct: "✓", incorrect: "✗", failed: "✗", invalid: "?" };
let matching = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children.filter(Boolean));
  return made;
}

function hits(question) {
  const items = question.context.map((line, rank) =>
    element("li", "", question.relevant.includes(rank) && element("span", "good", "Evidence: "), lines[line]));
  return Object.assign(element("ol", "hits", ...items), { tabIndex: 0 });
}

function body(question) {
  const made = element("div", "body");
  const part = (title, ...texts) => {
    const given = texts.filter(Boolean).map((text) => (text instanceof Node ? text : element("p", "", text)));
    if (given.length) made.append(element("h4", "", title), ...given);
  };
  part(question.missed ? "Why it was missed" : "Cause", causes[question.cause]);
  part("Error", question.error);
  part("Options", ...(question.options ?? []));
  part("Criteria", ...(question.criteria ?? []));
  part("Gold answer", question.gold, question.fault && `The errata mark it as faulty: ${question.fault}`);
  part("Answer", question.answer);
  judges.forEach((judge, at) =>
    part(`${judge}: ${question.verdicts[at] ?? "pending"}`, ...(question.replies?.[at] ?? [])));
  part("Evidence", ...(question.evidence ?? []).map((line) => lines[line]));
  if (question.context) {
    const more = question.omitted && "The rest is left out to keep this page small. transcripts.jsonl has it.";
    part("Retrieved, as the reader saw it", question.context.length ? hits(question) : "Nothing.", more);
  } else {
    made.append(element("p", "quiet", "This folder holds no text for this question."));
  }
  return made;
}

function row(question) {
  const verdicts = question.verdicts.map((verdict, at) =>
    verdict && element("span", verdict === "correct" ? "good" : "bad", `${SIGNS[verdict] ?? "\u25d0"} ${judges[at]}: ${verdict}`));
  const tags = [question.question && question.id, question.category, question.cause, question.pending && "pending"];
  const spans = tags.filter(Boolean).map((tag) => element("span", "", tag));
  const summary = element("summary", "", question.question ?? question.id, element("span", "tags", ...spans, ...verdicts));
  const made = element("details", "", summary);
  made.addEventListener("toggle", () => made.append(body(question)), { once: true });
  return made;
}

function showMore() {
  const list = byId("list");
  const added = matching.slice(list.childElementCount, list.childElementCount + PAGE).map(row);
  list.append(...added);
  byId("more").hidden = list.childElementCount >= matching.length;
  return added;
}

function filter() {
  const [category, cause] = [byId("category").value, byId("cause").value];
  const sought = byId("search").value.trim().toLowerCase();
  matching = questions.filter((q) =>
    (!category || q.category === category) &&
    (!cause || (cause === "any" ? q.missed : q.cause === cause)) &&
    (!byId("disagreement").checked || q.disagreement) &&
    (!sought || [q.id, q.question, q.gold, q.answer].some((text) => text?.toLowerCase().includes(sought))));
  byId("count").textContent = `${matching.length} of ${questions.length} questions`;
  byId("list").replaceChildren();
  showMore();
}

for (const name of ["category", "cause"]) {
  const values = new Set(questions.map((question) => question[name]).filter(Boolean));
  byId(name).append(...[...values].sort().map((value) => new Option(value, value)));
}
for (const name of ["category", "cause", "search", "disagreement"]) byId(name).addEventListener("input", filter);
byId("more").addEventListener("click", () => showMore()[0]?.firstChild.focus());
filter();
