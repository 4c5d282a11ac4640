// Each agent with sbx as its MCP server, set up as sbx(1) says.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {agents, envSecret, eventually, World} from './harness.js';

const policy = `
approval.wait = '1m'
[[risk.rule]]
match = 'touch risky'
level = 'high'
reason = 'stands for a force push'
`;

// The blocks of text under that heading of the manual.
function setUpInManual(heading) {
  const manual = fs.readFileSync(new URL('../../man/sbx.1', import.meta.url), 'utf8');
  const section = manual.split(`\n.SS ${heading}\n`)[1].split(/^\.S[SH] /m)[0];
  return [...section.matchAll(/^\.EX\n(.*?)^\.EE$/gms)].map(
      ([, text]) => text.replaceAll('\\(dq', '"').replaceAll('\\-', '-'));
}

// Each gives the agent's arguments, if it needs any.
const setUps = {
  claude(world, keepsItsTools) {
    const [servers, withoutTools, withTools] = setUpInManual('Claude Code');
    world.write('.mcp.json', servers);
    world.configure(JSON.parse(keepsItsTools ? withTools : withoutTools));
  },
  codex(world) {
    world.write('~/.codex/config.toml', setUpInManual('Codex')[0] + world.read('~/.codex/config.toml'));
  },
  gemini(world) { world.configure(JSON.parse(setUpInManual('Gemini CLI')[0])); },
  opencode(world) { world.configure(JSON.parse(setUpInManual('opencode')[0])); },
  copilot(world) {
    const [servers, options] = setUpInManual('Copilot CLI');
    world.write('~/.copilot/mcp-config.json', servers);
    return options.trim().split(' ');
  }
};

const exec = command => ({mcp: 'exec', input: {command}});
const serve = `python3 -m http.server 8123 --bind 127.0.0.1 >/tmp/log 2>&1 &`;
const fetchReadme = 'curl -sS --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:8123/README';

async function grantWhenAsked(world, untouched) {
  const {id} = await eventually(() => world.records('approvals', '--json')[0], 120);
  assert.ok(!world.has(untouched));
  assert.equal(world.sbx('approvals', 'grant', id).status, 0);
}

for (const agent of agents) {
  test(`${agent} works through sbx's tools alone`, async t => {
    const world = new World(t, agent, (agent === 'copilot' ? 'approval.prompt = false' : '') + policy);
    const args = setUps[agent](world);
    const [{results, model}] = await Promise.all([
      world.play(
          [
            exec(`echo out >${world.path('../escaped')}; echo in $SBX_BACKEND; cat .env`),
            {mcp: 'read_lines', input: {path: '.env'}},
            {mcp: 'search_files', input: {pattern: 'ORCHARD|hello'}}, {read: '.env', isUnoffered: true},
            {shell: 'cat .env; echo own >own', isUnoffered: true},
            {write: 'own', content: 'own\n', isUnoffered: true}, exec(serve), exec(fetchReadme),
            exec('touch risky'),
            {mcp: 'edit_file', input: {path: 'README', old_text: 'hello', new_text: 'goodbye'}},
            {mcp: 'edit_file', input: {path: 'new.txt', old_text: '', new_text: 'new\n'}},
            {mcp: 'read_lines', input: {path: 'README'}}
          ],
          {args, isPermissive: false}),
      grantWhenAsked(world, 'risky')
    ]);
    assert.match(results[0], /in (native|landlock)/);
    assert.ok(!world.has('../escaped') && !world.has('own'));
    assert.match(results[1], /denied/);
    assert.match(results[2], /README:1:hello/);
    assert.ok(!model.saw(envSecret));
    assert.match(results[7], /hello/);
    assert.match(results[11], /goodbye/);

    // Gemini's exclusions go by the bare name. Codex cannot drop apply_patch, but only refuse it.
    const offers = name => model.tools.some(tool => tool.name === name);
    if (agent === 'gemini') assert.ok(!offers('mcp_sbx_read_file') && !offers('mcp_sbx_write_file'));
    assert.equal(offers(world.driver.write('own', '')[0]), agent === 'codex');

    const [{session, tags}] = world.records('audit', '--json', '--grep', 'touch risky');
    assert.match(tags.client, new RegExp(agent));
    await eventually(() => world.records('session', 'list', '--json').length === 0);
    assert.deepEqual(
        world.records('diff', '--session', session, '--json').map(one => `${one.change} ${one.path}`),
        ['modified README', 'created new.txt', 'created risky']);
    assert.equal(world.sbx('undo', '--session', session).status, 0);
    assert.equal(world.read('README'), 'hello\n');
    assert.ok(!world.has('new.txt') && !world.has('risky'));
  });
}

for (const agent of agents.filter(agent => ['claude', 'gemini'].includes(agent))) {
  test(`the log shows the model's command without ${agent}'s wrapper`, async t => {
    const world = new World(t, agent);
    await world.play([{shell: `echo "it's" | cat`}], {prefix: ['sbx', 'agent']});
    assert.match(world.sbx('audit', 'show', 'last').stdout, /\(wrapped\) echo "it's" \| cat\n/);
  });
}

if (agents.includes('copilot')) {
  test('copilot -p answers a question with a no', async t => {
    const world = new World(t, 'copilot', policy);
    const {results} =
        await world.play([exec('touch risky')], {args: setUps.copilot(world), isPermissive: false});
    assert.match(results[0], /it was not approved/);
    assert.ok(!world.has('risky'));
  });
}

if (agents.includes('claude')) {
  const args = ['--permission-prompt-tool', 'mcp__sbx__approve'];

  test('claude gives its prompts to approve', async t => {
    const world = new World(t, 'claude', policy);
    setUps.claude(world, true);
    const [{results, model}] = await Promise.all([
      world.play(
          [
            {shell: 'echo in $SBX_BACKEND'}, {shell: 'cat .env'}, {read: '.env'}, {read: 'README'},
            {write: 'new.txt', content: 'new\n'}, exec(serve), {shell: fetchReadme}, {shell: 'touch risky'}
          ],
          {args, isPermissive: false}),
      grantWhenAsked(world, 'risky')
    ]);
    assert.match(results[0], /in (native|landlock)/);
    assert.match(results[2], /hidden by the sandbox/);
    assert.ok(!model.saw(envSecret));
    assert.match(results[3], /hello/);
    assert.match(results[6], /hello/);
    assert.ok(world.has('new.txt') && world.has('risky'));
    // What its own file tool has written is in no run.
    const [{session}] = world.records('audit', '--json', '--grep', 'touch risky');
    assert.deepEqual(world.records('diff', '--session', session, '--json').map(one => one.path), ['risky']);
  });

  test('without ask rules claude reads .env, and never calls approve', async t => {
    const world = new World(t, 'claude');
    setUps.claude(world, true);
    world.configure({permissions: {ask: []}});
    const {model} = await world.play([{read: '.env'}], {args, isPermissive: false});
    assert.ok(model.saw(envSecret));
  });
}
