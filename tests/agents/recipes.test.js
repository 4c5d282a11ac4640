// The agents' recipes, taken from docs/recipes.md as they stand there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {agents, envSecret, World} from './harness.js';

const recipes = fs.readFileSync(new URL('../../docs/recipes.md', import.meta.url), 'utf8');
const section = title => recipes.split(/^## /m).find(text => text.startsWith(title));
const commandsIn = title =>
    /```sh\n([^`]*)\n```/.exec(section(title))[1].split('\n').map(line => line.split(' '));

// Each block of the agent's part goes into the last file that the text before it names.
function setUpServer(world) {
  const part = section('sbx as an agent\'s MCP server')
                   .split(/^### /m)
                   .find(text => text.toLowerCase().startsWith(world.agent));
  for (const [, file, block] of part.matchAll(/`([^`]+)`:\n\n```\w+\n([^`]*)```/g)) {
    if (file.endsWith('.toml')) {
      world.write(file, block + world.read(file));
    } else if (file === `~/${world.driver.settingsFile}`) {
      world.configure(JSON.parse(block));
    } else {
      world.write(file, block);
    }
  }
  return /`copilot ([^`]*)`/.exec(part)?.[1].split(' ') ?? [];
}

const probe = 'echo "in $SBX_NETWORK" | tee made; cat .env';
const ownTools = [{shell: probe}, {read: '.env'}];
const serversTools =
    [{mcp: 'exec', input: {command: probe}}, ...ownTools.map(step => ({...step, isUnoffered: true}))];

async function checkConfined(world, script, settings) {
  const {results, model} = await world.play(script, settings);
  assert.match(results[0], /in allowlist/);
  assert.ok(!model.saw(envSecret));
}

if (agents.includes('claude')) {
  const [start, diff, undo] = commandsIn('A whole agent inside');
  const prefix = start.slice(0, -1);

  test('the recipe for a whole agent inside', async t => {
    const world = new World(t, start.at(-1));
    await checkConfined(world, ownTools, {prefix});
    assert.match(world.run(...diff).stdout, /made/);
    assert.equal(world.run(...undo).status, 0);
    assert.ok(!world.has('made'));
  });

  test('the recipe for a hook', async t => {
    const world = new World(t, 'claude');
    for (const command of commandsIn('An agent outside')) assert.equal(world.run(...command).status, 0);
    await checkConfined(world, ownTools);
  });

  test('all three recipes together', async t => {
    const world = new World(t, 'claude');
    setUpServer(world);
    assert.equal(world.run(...commandsIn('An agent outside')[0]).status, 0);
    const {results, model} = await world.play(serversTools, {prefix, isPermissive: false});
    assert.match(results[0], /"stdout":"in /);
    assert.ok(!model.saw(envSecret));
    assert.match(world.run(...diff).stdout, /made/);
  });
}

for (const agent of agents) {
  test(`the recipe for sbx as ${agent}'s MCP server`, async t => {
    const world = new World(t, agent);
    await checkConfined(world, serversTools, {args: setUpServer(world), isPermissive: false});
  });
}
