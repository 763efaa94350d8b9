// Two of a table's runs, question by question. What is better or worse was decided when the page was made.
const runAt = (name) => data.runs.findIndex((run) => run.name === name);
const pair = (state) => data.pairs[runAt(state.old)][runAt(state.new)];
const outcome = (question, state) => data.outcomes[pair(state)[question.at]];
const sides = (question, state) =>
  [state.new, state.old].map(runAt).map((at) => [data.runs[at], question.sides[at]]);

function column(question, [run, side]) {
  const whole = link("This question in its report", run.report + addressOf({ question: question.id }));
  return element("div", "side", element("h3", "", run.name),
    ...side.remarks.map((at) => line("p", at)), ...side.parts.flatMap(part), element("p", "", whole));
}

data.questions.forEach((question, at) => Object.assign(question, { at }));
browse({
  defaults(given) {
    const other = (name) => data.runs.find((run) => run.name !== name).name;
    const chosen = given.new ?? other(given.old);
    return { new: chosen, old: other(chosen) };
  },
  summary(state) {
    if (state.old === state.new) return "Both sides are the same run. Choose another for one of them.";
    const names = pair(state).map((at) => data.outcomes[at].name);
    const counts = data.filters.find(({ name }) => name === "change").options.slice(1).map(([value, words]) =>
      `${words.toLowerCase()} ${number(names.filter((name) => name === value).length)}`);
    return `${state.new} against ${state.old}: ${counts.join(", ")}.`;
  },
  values: (question, name, state) => (name === "change" ? outcome(question, state).name : question[name]),
  searched: (question, state) => [question, ...sides(question, state).map(([, side]) => side)].flatMap((each) => each.searched),
  tags: (question, state) => [
    line("span", outcome(question, state).words),
    ...sides(question, state).map(([run, side]) => element("span", "state", `${run.name}: ${stored(side.state)[0]}`)),
  ],
  body: (question, state) => [
    ...question.parts.flatMap(part),
    element("div", "sides", ...sides(question, state).map((side) => column(question, side))),
  ],
});
