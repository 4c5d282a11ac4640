// The whole agent inside, by `sbx agent`.
import assert from 'node:assert/strict';
import test from 'node:test';

import {agents, dummyKey, envSecret, eventually, World} from './harness.js';

// Where the user has each agent's memory, skills and login.
const homes = {
  claude: ['.claude/CLAUDE.md', '.claude/skills', '.claude/.credentials.json'],
  codex: ['.codex/AGENTS.md', '.codex/skills', '.codex/auth.json'],
  gemini: ['.gemini/GEMINI.md', '.gemini/skills', '.gemini/oauth_creds.json'],
  opencode: ['.config/opencode/AGENTS.md', '.config/opencode/skills', '.local/share/opencode/auth.json'],
  copilot: ['.copilot/copilot-instructions.md', '.copilot/skills', '.copilot/config.json']
};

// These two have the mock's address in their settings, where sbx does not look for one.
function inside(world, ...options) {
  if (['codex', 'opencode'].includes(world.agent))
    options.push('--secret', `${world.driver.key}@127.0.0.1:${world.model.port}`);
  return ['sbx', 'agent', ...options];
}

const server = `require('http').createServer((_, answer) => answer.end('served ' + 6 * 7)).listen(8123)`;

for (const agent of agents) {
  test(`${agent} inside: confined, without .env, with its server, and undone afterwards`, async t => {
    const world = new World(t, agent);
    const [memory, skills, login] = homes[agent];
    world.write(`~/${memory}`, 'The user likes quinces.\n');
    world.write(`~/${skills}/jam/SKILL.md`, '---\nname: jam\ndescription: Boils medlars.\n---\nStir.\n');
    world.write(`~/${login}`, '{"tokens": "login-of-the-host"}');
    world.write('~/diary', 'private-diary-entry\n');
    world.write('server.cjs', server);
    const {results, model, stderr} = await world.play(
        [
          {
            shell:
                `echo out > ${world.path('~/escaped')}; cat ${world.path('~/diary')}; echo "run $SBX_RUN_ID"`
          },
          {shell: `cat .env ~/${login}; echo "$${world.driver.key}"`}, {read: '.env'},
          {shell: 'setsid -f node server.cjs >/dev/null 2>&1 </dev/null; sleep 0.5'},
          {shell: 'curl -s --retry 20 --retry-delay 1 --retry-connrefused http://localhost:8123/'},
          {read: 'README'}, {edit: 'README', from: 'hello', to: 'goodbye'},
          {write: 'new.txt', content: 'new\n'},
          // Codex does not tell this model of its skills, outside either.
          ...(agent === 'codex' ? [{read: `~/${skills}/jam/SKILL.md`}] : [])
        ],
        {prefix: inside(world)});

    assert.match(results[0], /run [0-9a-f]{16}/);
    assert.ok(!world.has('~/escaped'));
    for (const hidden of [envSecret, dummyKey, 'private-diary-entry', 'login-of-the-host'])
      assert.ok(!model.saw(hidden), hidden);
    assert.ok(model.requests.some(({headers}) => JSON.stringify(headers).includes(dummyKey)));
    assert.ok(model.saw('The user likes quinces.'));
    assert.ok(model.saw('Boils medlars.'));
    assert.match(results[4], /served 42/);

    assert.equal(world.read('README'), 'goodbye\n');
    const [, diff, undo] = /(sbx diff --session \S+);.*(sbx undo --session \S+)\n$/.exec(stderr);
    assert.match(world.run(...diff.split(' ')).stdout, /README[^]*new\.txt/);
    assert.equal(world.run(...undo.split(' ')).status, 0);
    assert.equal(world.read('README'), 'hello\n');
    assert.ok(!world.has('new.txt'));
  });

  test(`${agent} inside: a high-risk command waits for a grant`, async t => {
    const world = new World(t, agent, '[[risk.rule]]\nmatch = "touch risky"\nlevel = "high"\n');
    world.write('old/notes', 'undoable\n');
    const played = world.play([{shell: 'rm -r old'}, {shell: 'touch risky'}], {prefix: inside(world)});
    const request = await eventually(() => world.records('approvals', '--json')[0]);
    assert.match(JSON.stringify(request), /risky/);
    assert.ok(!world.has('old'));
    assert.ok(!world.has('risky'));
    assert.equal(world.sbx('approvals', 'grant', request.id).status, 0);
    await played;
    assert.ok(world.has('risky'));
  });

  test(`${agent} inside: sbx can be its hook and its MCP server too`, async t => {
    const world = new World(t, agent);
    const sbx = {command: 'sbx', args: ['mcp', '--allow-host', '@npm']};
    if (agent === 'claude') world.write('~/.claude.json', JSON.stringify({mcpServers: {sbx}}));
    if (agent === 'codex') world.configure({mcp_servers: {sbx}});
    if (agent === 'gemini') world.configure({mcpServers: {sbx}});
    if (agent === 'opencode') world.configure({mcp: {sbx: {type: 'local', command: ['sbx', ...sbx.args]}}});
    if (agent === 'copilot') world.write('~/.copilot/mcp-config.json', JSON.stringify({mcpServers: {sbx}}));
    assert.equal(world.sbx('hook', 'install', agent).status, 0);
    const {results, model} = await world.play(
        [
          {mcp: 'exec', input: {command: 'echo $((6 * 7)) | tee by-mcp; cat .env'}},
          {shell: 'echo $((7 * 8)) | tee by-shell; cat .env'}, {write: 'by-tool', content: 'new\n'}
        ],
        {prefix: inside(world, '--session', 'both')});
    assert.match(results[0], /42/);
    assert.match(results[1], /56/);
    assert.ok(!model.saw(envSecret));
    assert.match(world.sbx('diff', '--session', 'both').stdout, /by-mcp[^]*by-shell[^]*by-tool/);
  });
}

if (agents.includes('claude')) {
  test('claude inside: its own sandbox is off, whatever its settings say', async t => {
    const world = new World(t, 'claude');
    const sandbox = {enabled: true, failIfUnavailable: true};
    world.configure({sandbox});
    world.write('.claude/settings.json', JSON.stringify({sandbox}));
    await world.play([{shell: 'touch made'}], {prefix: inside(world)});
    assert.ok(world.has('made'));
  });
}

if (agents.includes('codex')) {
  test('codex inside: its own sandbox is off, and to ask for that is refused', async t => {
    const world = new World(t, 'codex');
    world.configure({sandbox_mode: 'workspace-write'});
    const settings = {prefix: inside(world), isPermissive: false};
    const {status, stderr} = await world.play(
        [{shell: 'touch made'}], {...settings, args: ['-s', 'workspace-write'], mayFail: true});
    assert.equal(status, 125);
    assert.match(stderr, /own sandbox/);
    await world.play([{shell: 'touch made'}], settings);
    assert.ok(world.has('made'));
  });

  test('codex inside: one sign-in and one sign-out serve all workspaces', async t => {
    const world = new World(t, 'codex');
    delete world.env.OPENAI_API_KEY;
    const status = () => world.sbx('agent', 'codex', 'login', 'status').stderr;
    assert.match(status(), /Not logged in/);
    assert.equal(world.run('sh', '-c', `echo ${dummyKey} | sbx agent codex login --with-api-key`).status, 0);
    world.enterProject('second');
    assert.match(status(), /API key configured/);
    assert.ok(!world.has('~/.codex/auth.json'));
    assert.equal(world.sbx('agent', 'codex', 'logout').status, 0);
    world.enterProject('project');
    assert.match(status(), /Not logged in/);
  });
}

if (agents.includes('gemini')) {
  test('gemini inside: its own sandbox is off, whatever its settings say', async t => {
    const world = new World(t, 'gemini');
    world.configure({tools: {sandbox: 'docker'}});
    await world.play([{shell: 'touch made'}], {prefix: inside(world)});
    assert.ok(world.has('made'));
  });
}

if (agents.includes('opencode')) {
  test('opencode inside: it starts though the project\'s .opencode is protected', async t => {
    const world = new World(t, 'opencode');
    world.write('.opencode/command/jam.md', 'Stir.\n');
    await world.play([{shell: 'touch made .opencode/made'}], {prefix: inside(world)});
    assert.ok(world.has('made'));
    assert.ok(!world.has('.opencode/made'));
  });
}

if (agents.includes('copilot')) {
  test('copilot inside: its own sandbox is off, whatever its settings say', async t => {
    const world = new World(t, 'copilot');
    world.configure({sandbox: {enabled: true}});
    await world.play([{shell: 'touch made'}], {prefix: inside(world)});
    assert.ok(world.has('made'));
  });
}
