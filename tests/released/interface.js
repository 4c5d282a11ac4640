// Prints a line for each command, option, policy key, JSON field and MCP tool of the sbx on PATH, after
// `use`.
const {spawnSync} = require('node:child_process');

const lines = new Set();
const sbx = (words, input = '') => spawnSync('sbx', words, {cwd: 'project', input, encoding: 'utf8'}).stdout;
const records = (text) => text.split('\n').filter(Boolean).map((line) => JSON.parse(line));

function addFields(label, value, path = '') {
  if (Array.isArray(value)) return value.forEach((item) => addFields(label, item, `${path}[]`));
  if (value === null || typeof value !== 'object') return;
  for (const [name, inner] of Object.entries(value)) {
    lines.add(`field ${label}: ${path}.${name}`);
    // These have the user's own names as keys.
    if (!['tags', 'env.set'].includes(name)) addFields(label, inner, `${path}.${name}`);
  }
}

function addKeys(label, schema, path = '') {
  for (const choice of schema.enum ?? []) lines.add(`${label} ${path} = ${choice}`);
  for (const inner
           of [schema.items, schema.additionalProperties, ...schema.anyOf ?? [], ...schema.oneOf ?? []]) {
    if (typeof inner === 'object') addKeys(label, inner, path);
  }
  for (const [name, inner] of Object.entries(schema.properties ?? {})) {
    lines.add(`${label} ${path}.${name}`);
    addKeys(label, inner, `${path}.${name}`);
  }
}

for (const [, command] of sbx(['--help']).matchAll(/^ {2}([a-z]+(?: [a-z]+)?)\b/gm)) {
  lines.add(`command ${command}`);
  const help = sbx([...command.split(' '), '--help']);
  for (const [, letter, name, value] of help.matchAll(/^ {2}(?:(-\w), | {4})(--[\w-]+)( \S)?/gm)) {
    for (const option of [letter, name].filter(Boolean))
      lines.add(`option ${command} ${option}${value ? ' VALUE' : ''}`);
  }
}

addKeys('key', JSON.parse(sbx(['policy', 'schema'])));

for (const event of records(sbx(['audit', 'export']))) addFields(`event ${event.type}`, event);
const reports = [
  'run --dry-run --json -- true',
  'check --json -- touch asked',
  'doctor --json',
  'policy show --json',
  'policy check --json',
  'audit list --json',
  'audit show first --json',
  'audit stats --json',
  'audit verify --json',
  'why explained --json',
  'learn --json -- cat /var/log/dpkg.log',
  'box list --json',
  'box diff sketch --json',
  'ps --all --json',
  'wait job --json',
  'approvals list --all --json',
  'clean --older-than 0s --dry-run --json',
  'policy untrust --json',
  'policy trust --json',
  'audit prune --before now --force --json'
];
for (const report of reports) {
  const printed = records(sbx(report.split(' ')));
  if (printed.length === 0) throw new Error(`sbx ${report} prints nothing`);
  for (const record of printed) addFields(report.replace(/ --json.*/, ''), record);
}

require('node:fs').writeFileSync('host.toml', 'sandbox.host_commands = true');
const listing = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
for (const tool of records(sbx(['mcp', '--box', 'agent', '--policy', '../host.toml'], listing))[0]
         .result.tools) {
  lines.add(`tool ${tool.name}`);
  addKeys(`tool ${tool.name} takes`, tool.inputSchema);
  addKeys(`tool ${tool.name} gives`, tool.outputSchema ?? {});
}

console.log([...lines].sort().join('\n'));
