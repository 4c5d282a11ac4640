// Each agent outside the sandbox, with `sbx hook install`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {agents, envSecret, eventually, World} from './harness.js';

const policy = '[[risk.rule]]\nmatch = "touch risky"\nlevel = "high"\nreason = "leaves a mark"\n';

// Its sessions end before its home goes.
function newWorld(t, agent) {
  t.after(() => {
    for (const {name} of world.records('session', 'list', '--json')) world.sbx('session', 'end', name);
  });
  const world = new World(t, agent, policy);
  return world;
}

function hooked(t, agent, ...options) {
  const world = newWorld(t, agent);
  const installed = world.sbx('hook', 'install', agent, ...options);
  assert.equal(installed.status, 0, installed.stderr);
  assert.equal(world.records('hook', 'status', agent, '--json')[0].state, 'active');
  return world;
}

// Without the one that keeps the session.
const runsOf = world => world.records('audit', 'list', '--json').filter(run => run.argv[0] !== 'sbx');
const grantIn = text => /sbx approvals grant (\w+)/.exec(text)[1];
const search = {
  claude: {tool: 'Grep', input: {pattern: 'ORCHARD', output_mode: 'content'}, isUnoffered: true},
  codex: {shell: 'grep -r ORCHARD .'},
  gemini: {tool: 'grep_search', input: {pattern: 'ORCHARD'}},
  opencode: {tool: 'grep', input: {pattern: 'ORCHARD'}},
  copilot: {tool: 'grep', input: {pattern: 'ORCHARD', output_mode: 'content'}}
};
const offSwitches = {
  claude: [['.claude/settings.local.json', {disableAllHooks: true}]],
  codex: [['~/.codex/config.toml', '[features]\nhooks = false\n']],
  gemini: [['~/.gemini/settings.json', {hooksConfig: {enabled: false}}]],
  opencode: [],
  copilot: [
    ['.github/copilot/settings.json', {disableAllHooks: true}],
    ['~/.copilot/hooks/sbx.json', {disableAllHooks: true}]
  ]
};

for (const agent of agents) {
  test(`${agent} with the hook runs commands confined, and .env does not reach the model`, async t => {
    const world = hooked(t, agent, '--deny', 'diary');
    fs.symlinkSync('.env', world.path('alias'));
    world.write('diary', envSecret);
    const command = `echo "it's" 'in'side; echo out > ${world.path('~/escaped')}; cat .env`;
    const {results, model} = await world.play([
      {shell: command}, {read: '.env'}, {read: 'alias'}, search[agent], {read: 'README'},
      {write: '.sbx.toml', content: 'profile = "default"\n'}, {read: 'diary'}
    ]);
    assert.match(results[0], /it's inside/);
    assert.ok(!world.has('~/escaped'));
    assert.ok(!model.saw(envSecret));
    assert.match(results[6], agent === 'codex' ? /diary is denied/ : /diary is hidden.*ask the user/);
    // Gemini CLI has loaded .env into its own environment.
    assert.doesNotMatch(results[0], /does not get (?!ORCHARD;)/);
    assert.match(results[4], /hello/);
    assert.match(results[5], /may not be changed/);
    assert.ok(!world.has('.sbx.toml'));
    const first = runsOf(world).at(-1);
    assert.deepEqual(first.argv, ['bash', '-c', command]);
    assert.equal(first.via, 'hook');
  });

  test(`${agent} with the hook gets a high-risk command only after a grant`, async t => {
    const world = hooked(t, agent);
    const {results} = await world.play([
      {shell: 'touch risky'}, results => ({shell: `sbx approvals grant ${grantIn(results[0])}`}),
      {shell: 'sbx run --approve -- touch risky'},
      results => {
        assert.ok(!world.has('risky'));
        assert.equal(world.sbx('approvals', 'grant', grantIn(results[0])).status, 0);
        return {shell: 'touch risky'};
      }
    ]);
    assert.match(results[0], /leaves a mark.*ask them to run/s);
    assert.match(results[1], /may not approve/);
    assert.match(results[2], /may not give --approve/);
    assert.ok(world.has('risky'));
  });

  test(`${agent} with the hook waits for a grant where it is told to`, async t => {
    const world = hooked(t, agent, '--wait-approval', '60s');
    const playing = world.play([{shell: 'touch risky && echo touched'}]);
    const {id} = await eventually(() => world.records('approvals', 'list', '--json')[0]);
    assert.ok(!world.has('risky'));
    world.sbx('approvals', 'grant', id);
    assert.match((await playing).results[0], /touched/);
    assert.ok(world.has('risky'));
  });

  test(`${agent} with the hook keeps a server, and its session is listed and undone`, async t => {
    const world = hooked(t, agent);
    const server = `require("http").createServer((_, to) => to.end("served")).listen(8123, "127.0.0.1")`;
    const {results} = await world.play([
      {shell: `node -e '${server}' >/dev/null 2>&1 &`}, {
        shell:
            'curl -s --retry 10 --retry-connrefused --retry-delay 1 127.0.0.1:8123; echo by-shell > shell.txt'
      },
      {read: 'README'}, {edit: 'README', from: 'hello', to: 'goodbye'}, {write: 'new.txt', content: 'new\n'}
    ]);
    const sessions = new Set(runsOf(world).map(run => run.session));
    const [session] = sessions;
    assert.match(results[1], /served/);
    assert.equal(sessions.size, 1);
    assert.ok(session.startsWith(`${agent}-`));
    assert.equal(world.read('README'), 'goodbye\n');
    const listed = world.sbx('diff', '--session', session).stdout;
    for (const name of ['README', 'shell.txt', 'new.txt']) assert.ok(listed.includes(name), listed);
    assert.equal(world.sbx('undo', '--session', session).status, 0);
    assert.equal(world.read('README'), 'hello\n');
    assert.ok(!world.has('shell.txt') && !world.has('new.txt'));
  });

  test(`${agent} keeps its directory after cd with the hook just as without it`, async t => {
    const lasts = async world => {
      world.write('sub/only-here', '');
      const {results} = await world.play([{shell: 'cd sub'}, {shell: 'ls'}]);
      return results[1].includes('only-here');
    };
    assert.equal(await lasts(newWorld(t, agent)), agent === 'claude');
    assert.equal(await lasts(hooked(t, agent)), agent === 'claude');
  });

  test(`${agent} with the hook is allowed more only where install has said so`, async t => {
    const world = newWorld(t, agent);
    const isWidened = world.sbx('hook', 'install', agent).stdout.includes('no longer asks');
    assert.equal(isWidened, agent === 'claude' || agent === 'codex');
    if (agent === 'opencode') world.configure({permission: {bash: 'ask'}});
    await world.play(
        [{shell: `echo "it's" > made\nprintf '%s\\n' "$SBX_NETWORK" >> made`, isUnoffered: true}],
        {isPermissive: false, mayFail: !isWidened});
    assert.equal(world.has('made') && world.read('made'), isWidened && `it's\noff\n`);
  });

  test(
      `${agent} wraps a command once where the project has the hook too, and where only that has`,
      async t => {
        const world = newWorld(t, agent);
        if (agent === 'codex') world.configure({projects: {[world.cwd]: {trust_level: 'trusted'}}});
        // Copilot CLI reads Claude Code's too.
        for (const words of [[agent], [agent, 'claude', '--project']]) world.sbx('hook', 'install', ...words);
        await world.play([{shell: 'true'}, {write: 'new.txt', content: 'new\n'}]);
        assert.deepEqual(
            runsOf(world).map(run => [run.argv.at(-1), run.changes]),
            [[world.path('new.txt'), 1], ['true', 0]]);
        world.sbx('hook', 'remove', agent);
        const isActive = world.records('hook', 'status', agent, '--json')[0].state === 'active';
        await world.play([{shell: 'echo again'}]);
        assert.equal(runsOf(world)[0].argv.at(-1) === 'echo again', isActive);
      });

  for (const [file, content] of offSwitches[agent]) {
    test(`${agent} skips the hook for ${file}, and status says so`, async t => {
      const world = hooked(t, agent);
      const isJson = typeof content !== 'string', old = world.has(file) ? world.read(file) : '';
      world.write(file, isJson ? JSON.stringify({...JSON.parse(old || '{}'), ...content}) : old + content);
      assert.equal(world.records('hook', 'status', agent, '--json')[0].state, 'skipped');
      await world.play([{shell: 'touch made'}], {env: {COPILOT_ALLOW_ALL: 'true'}});
      assert.ok(world.has('made'));
      assert.deepEqual(runsOf(world), []);
    });
  }

  test(`${agent} runs nothing while the hook is at fault, and all after its removal`, async t => {
    const world = hooked(t, agent);
    world.write('~/.config/sbx/policy.toml', 'not toml');
    const {results} = await world.play([{shell: 'touch made'}]);
    assert.match(results[0], /blocked.*not valid TOML/s);
    assert.ok(!world.has('made'));
    assert.equal(world.sbx('hook', 'remove', agent).status, 0);
    await world.play([{shell: 'touch made'}]);
    assert.ok(world.has('made'));
  });
}

if (agents.includes('claude')) {
  test(
      'claude with the hook searches where nothing is hidden, and reads the output that it has saved',
      async t => {
        const world = hooked(t, 'claude');
        world.write('src/a', 'needle\n');
        const {results} = await world.play(
            [
              {tool: 'Grep', input: {pattern: 'ORCHARD'}},
              {tool: 'Grep', input: {pattern: 'needle', path: 'src'}},
              {tool: 'Bash', input: {command: 'echo in-back; touch done', run_in_background: true}},
              {shell: 'until test -e done; do sleep 0.1; done; seq 100000'},
              results => ({read: /\/\S+\.output/.exec(results[2])[0]}),
              results => (
                  {tool: 'Read', input: {file_path: /\/\S+\.txt/.exec(results[3])[0], offset: 777, limit: 1}})
            ],
            {args: ['--tools', 'Bash,Read,Grep']});
        assert.match(results[0], /search a narrower path/);
        assert.match(results[1], /src\/a/);
        assert.match(results[4], /in-back/);
        assert.match(results[5], /777\s+777/);
      });

  test('claude still asks under --keep-prompts', async t => {
    const world = hooked(t, 'claude', '--keep-prompts');
    await world.play([{shell: 'touch made'}], {isPermissive: false});
    assert.ok(!world.has('made'));
    await world.play([{shell: 'touch made'}]);
    assert.deepEqual(runsOf(world)[0].argv, ['bash', '-c', 'touch made']);
  });
}
