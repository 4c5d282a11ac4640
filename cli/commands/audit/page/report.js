'use strict';

// Recorded text only ever becomes a text node. What is folded is not made until it is opened, so that a large
// report is quick to show.

const runs = document.getElementById('runs')
                 .textContent.split('\n')
                 .filter(Boolean)
                 .map(line => JSON.parse(line))
                 .reverse();
for (const run of runs) {
  run.start = Date.parse(run.started) || 0;
  run.programs = run.programs.map(
      ([id, parent, at, risk, refused, name, text]) => ({id, parent, at, risk, refused, name, text}));
}
const first = runs.reduce((time, run) => Math.min(time, run.start), Infinity);
const last = runs.reduce((time, run) => Math.max(time, run.start + run.duration_ms), first + 1);

function element(name, classes, ...children) {
  const made = document.createElement(name);
  if (classes) made.className = classes;
  made.append(...children.filter(child => child));
  return made;
}

const span = (classes, text) => text ? element('span', classes, text) : null;
const code = text => element('code', '', text);
const row = (...cells) => element('div', 'row', ...cells);
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;
const isRisky = risk => risk === 'high' || risk === 'critical';

const isOneDay = new Date(first).toDateString() === new Date(last).toDateString();
const timeFormat = new Intl.DateTimeFormat(
    [], {dateStyle: isOneDay ? undefined : 'short', timeStyle: 'medium', hourCycle: 'h23'});
const timeText = time => timeFormat.format(time || 0);

function sizeText(bytes) {
  const unit = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return unit === 0 ? count(bytes, 'byte') : `${(bytes / 1024 ** unit).toFixed(1)}${' KMG'[unit]}`;
}

function folded(cells, makeInside, isOpen = false) {
  const details = element('details', '', element('summary', '', ...cells));
  const fill = () => details.children.length > 1 || details.append(element('div', 'inside', ...makeInside()));
  details.addEventListener('toggle', fill);
  if (isOpen) fill();
  details.open = isOpen;
  return details;
}

function paged(items, make, step = 200) {
  const list = element('div');
  const more = element('button');
  let shown = 0;
  const showMore = () => {
    more.before(...items.slice(shown, shown += step).map(make));
    more.textContent = `Show more (${(items.length - shown).toLocaleString()} left)`;
    if (shown >= items.length) more.remove();
  };
  more.addEventListener('click', showMore);
  list.append(more);
  showMore();
  return list;
}

// Neighbours for which KEY gives the same, and not null, come together if there are at least three.
function stretches(items, key) {
  const all = [];
  for (const item of items) {
    const kind = key(item);
    kind !== null && all.at(-1)?.kind === kind ? all.at(-1).items.push(item) :
                                                 all.push({kind, items: [item]});
  }
  return all.flatMap(({items}) => items.length < 3 ? items.map(item => [item]) : [items]);
}

function tally(names) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  return sorted.slice(0, 4).map(([name, times]) => times > 1 ? `${name} \u00d7${times}` : name).join(', ') +
      (sorted.length > 4 ? ', \u2026' : '');
}

function programTree(run) {
  const top = {children: []};
  const byId = new Map();
  for (const program of run.programs) {
    Object.assign(program, {above: byId.get(program.parent) ?? top, children: [], below: 0, stands: false});
    program.above.children.push(program);
    byId.set(program.id, program);
  }
  for (const program of [...run.programs].reverse()) {
    program.stands ||= program.refused || isRisky(program.risk);
    program.above.stands ||= program.stands;
    program.above.below += program.below + 1;
  }
  return programList(top.children, 0);
}

function programCells(program) {
  return [
    code(program.text), isRisky(program.risk) && span('tag warn', program.risk),
    program.refused && span('tag bad', 'refused')
  ];
}

// Only the command and its wrappers, and the ways to what stands out, are open at first.
function programList(programs, depth) {
  const one = program => {
    const cells = [
      ...programCells(program), span('dim', program.below && count(program.below, 'program')),
      span('took', `${(program.at / 1000).toFixed(1)}s`)
    ];
    if (program.below === 0) return element('div', 'row leaf', ...cells);
    return folded(
        cells, () => [programList(program.children, depth + 1)],
        (depth < 3 && programs.length === 1) || (program.stands && depth < 50));
  };
  const few = programs.length <= 12;
  return paged(
      stretches(
          programs,
          program => program.stands ? null :
              few                   ? program.name :
                                      ''),
      some => {
        if (some.length === 1) return one(some[0]);
        return folded(
            [
              element('code', 'dim', tally(some.map(program => program.name))),
              span('dim', count(some.length, 'program'))
            ],
            () => [paged(some, one)]);
      });
}

const fileRow = ([change, path, program]) =>
    row(span(`kind ${change === 'created' || change === 'deleted' ? change : 'warn'}`, change), code(path),
        span('dim', program && `by ${program}`));

const hostRow = ([name, block, connections, bytes]) =>
    row(span(block ? 'kind bad' : 'kind good', block ? 'blocked' : 'reached'), code(name),
        span('dim', `${count(connections, block ? 'attempt' : 'connection')}, ${block || sizeText(bytes)}`));

function patchLine(line) {
  const kind = /^(diff |--- |\+\+\+ |@@ )/.test(line) ? 'dim' : {'+': 'good', '-': 'bad'}[line[0]];
  return element('pre', kind, line || ' ');
}

function runDetails(run) {
  const facts = [
    `run ${run.id}`, run.name && `named ${run.name}`, run.session && `of session ${run.session}`,
    `by ${run.user}`, `in ${run.cwd}`, run.backend && `under ${run.backend}`, run.risk && `${run.risk} risk`,
    run.approver && `approved by ${run.approver}`, run.changes === null && 'changes not recorded', ...run.tags
  ];
  const part = (title, items, make) => items.length > 0 ? [element('h3', '', title), make()] : [];
  return [
    element('p', 'dim', facts.filter(Boolean).join(' \u00b7 ')),
    ...part('Programs', run.programs, () => programTree(run)),
    ...part('Files', run.files, () => paged(run.files, fileRow, 50)),
    ...part('Hosts', run.hosts, () => paged(run.hosts, hostRow, 50)),
    ...part(
        'Other events', run.events,
        () => paged(
            run.events,
            ([time, type, text]) =>
                row(span('time', timeText(Date.parse(time))), span('kind', type), code(text)),
            20)),
    ...part('Patch', run.patch ?? '', () => paged(run.patch.trimEnd().split('\n'), patchLine, 500))
  ];
}

function runLine(run) {
  const bar = element('span');
  bar.style.left = `${97 * (run.start - first) / (last - first)}%`;
  bar.style.width = `${97 * run.duration_ms / (last - first)}%`;
  const cells = [
    span('time', timeText(run.start)), code(run.command), ...run.attention.map(id => span('tag warn', id)),
    isRisky(run.risk) && span('tag warn', run.risk), span('dim', run.changes && count(run.changes, 'change')),
    span(run.failed ? 'outcome bad' : 'outcome good', run.outcome), element('span', 'took', run.took),
    element('span', 'track', bar)
  ];
  return folded(cells, () => runDetails(run), runs.length === 1);
}

const needsAttention = run => run.attention.length > 0 || run.error !== '' || run.outcome === 'lost';
const isQuiet = run => run.risk === 'low' && !needsAttention(run) && !run.changes && run.hosts.length === 0;

function attentionCard(run) {
  const lines = [
    run.error, ...run.concerns, run.outcome === 'lost' && 'sbx was killed before it could record the end'
  ].filter(Boolean);
  const line = runLine(run);
  line.open = false;
  return element('div', 'card', line, element('ul', '', ...lines.map(text => element('li', '', text))));
}

function timeline(some) {
  return paged(stretches(some, run => isQuiet(run) ? 'quiet' : null), quiet => {
    if (quiet.length === 1) return runLine(quiet[0]);
    const names = tally(quiet.map(run => run.command.split(' ', 2).join(' ')));
    return folded(
        [
          span('time', timeText(quiet[0].start)),
          element('code', 'dim', `${quiet.length} runs that only read: ${names}`)
        ],
        () => [paged(quiet, runLine)]);
  }, 300);
}

// Each file or host once, with the runs that it belongs to.
function across(some, list, key, merge, makeRow) {
  const all = new Map();
  for (const run of some) {
    for (const item of list(run)) {
      const known = all.get(key(item, run));
      known ? Object.assign(known, {item: merge(known.item, item)}).runs.push(run) :
              all.set(key(item, run), {item, runs: [run]});
    }
  }
  const sorted = [...all].sort((a, b) => a[0] < b[0] ? -1 : 1).map(([, one]) => one);
  return sorted.length > 0 &&
      paged(sorted,
            one => folded(
                [...makeRow(one.item).children, span('dim', count(one.runs.length, 'run'))],
                () => [paged(one.runs, runLine)]),
            100);
}

function section(title, content, otherwise) {
  return element('section', '', element('h2', '', title), content || element('p', 'dim', otherwise));
}

function overview() {
  const odd = runs.filter(needsAttention);
  const addUp = (a, b) => [a[0], a[1], a[2] + b[2], a[3] + b[3]];
  return [
    section('Needs attention', odd.length > 0 && paged(odd, attentionCard, 50), 'Nothing.'),
    section('Timeline', runs.length > 0 && timeline(runs), 'No runs.'),
    section(
        'Files',
        across(
            runs, run => run.files,
            (file, run) => `${run.workspace}/${file[1].replace(/^\d+ paths? in /, '')}`, (a, b) => b,
            fileRow),
        'No change is on record.'),
    section(
        'Hosts', across(runs, run => run.hosts, host => `${host[1] ? 0 : 1}${host[0]}`, addUp, hostRow),
        'No connection is on record.')
  ];
}

function searchResults(query) {
  const has = text => text.toLowerCase().includes(query);
  const found =
      runs.map(run => ({
                 run,
                 lines: [
                   ...run.concerns.filter(has).map(
                       text => () => row(span('kind warn', 'attention'), code(text))),
                   ...run.programs.filter(program => program.id !== 1 && has(program.text))
                       .map(program => () => row(span('kind dim', 'started'), ...programCells(program))),
                   ...run.files.filter(file => has(file[1])).map(file => () => fileRow(file)),
                   ...run.hosts.filter(host => has(host[0])).map(host => () => hostRow(host)),
                   ...run.events.filter(event => has(event[2]))
                       .map(event => () => row(span('kind dim', event[1]), code(event[2]))),
                   ...(run.patch ?? '').split('\n').filter(has).map(line => () => patchLine(line))
                 ]
               }))
          .filter(({run, lines}) => lines.length > 0 || [
            run.command, run.id, run.name, run.session, run.error, ...run.attention, ...run.tags
          ].some(has));
  const result = ({run, lines}) =>
      element('div', '', runLine(run), element('div', 'inside', paged(lines, make => make(), 10)));
  return [section(
      `${count(found.length, 'run')} found`, found.length > 0 && paged(found, result, 50),
      'Nothing matches.')];
}

function show() {
  const query = document.getElementById('search').value.trim().toLowerCase();
  document.getElementById('sections').replaceChildren(...query ? searchResults(query) : overview());
}

const total = measure => runs.reduce((sum, run) => sum + measure(run), 0);
document.getElementById('summary').textContent = [
  count(runs.length, 'run'), `${total(run => run.failed)} failed`,
  count(total(run => run.programs.length), 'program'), count(total(run => run.changes ?? 0), 'change'),
  runs.length > 0 &&
      new Intl.DateTimeFormat([], {dateStyle: 'medium', timeStyle: 'short'}).formatRange(first, last)
].filter(Boolean).join(' \u00b7 ');
document.getElementById('search').addEventListener('input', show);
show();
