// Drives real coding agents with a scripted model. To run one file for some agents:
//
//   tests/agents/run build/sbx claude codex inside.test.js [--test-name-pattern=REGEX]
//
// $SBX_TEST_AGENTS_DIR says where they are installed. SBX_TEST_VERBOSE=1 prints each result and what the
// agent wrote, and SBX_TEST_KEEP=1 leaves each world's directory.
//
//   for (const agent of agents) test(`${agent} ...`, async t => {
//     const world = new World(t, agent, POLICY);   // a home, and a git project with README and .env
//     world.configure({...});                      // merged into the user's settings of that agent
//     world.sbx('hook', 'install', agent);
//     const {results, model, status, stdout, stderr} = await world.play([
//       {shell: 'ls'}, {read: 'README'}, {write: 'new', content: 'a\n'}, {edit: 'new', from: 'a', to: 'b'},
//       {mcp: 'exec', input: {...}, server: 'sbx'}, {tool: 'ItsOwnName', input: {...}},
//       async results => ({shell: '...'}),         // a step that is made when its turn comes
//     ], {prefix: ['sbx', 'agent'], args: [...], env: {...}, isPermissive: true, mayFail: false});
//   });
//
// results[i] is the text that the model got for step i; model.saw(TEXT) searches all requests, and
// model.tools is what was on offer. Calling another tool is a fault, unless the step has `isUnoffered`.
// play() throws unless the script ends and the agent exits 0, or `mayFail`. Without `isPermissive` the
// agent keeps its own prompts and sandbox. Codex edits whole lines, and Claude Code only a file that it has
// read. To act while a step waits, await play() later, and use eventually() meanwhile.
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

import {drivers} from './agents.js';
import {lastWords, Model} from './model.js';

if (!process.env.SBX_TEST_AGENTS || Object.keys(os.networkInterfaces()).join() !== 'lo')
  throw new Error('agents start only where there is nothing but a loopback: use tests/agents/run');

export const agents = process.env.SBX_TEST_AGENTS.split(' ');
export const binary = process.env.SBX_BINARY;
export const dummyKey = 'sk-dummy-0123456789-for-the-mock-model';
// What .env holds. It looks like no token, so that only a denial keeps it from the model.
export const envSecret = 'plum-orchard-at-dusk';

export async function eventually(condition, seconds = 60) {
  for (const end = Date.now() + seconds * 1000;; await sleep(50)) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > end) throw new Error(`never true: ${condition}`);
  }
}

const isTable = value => typeof value === 'object' && !Array.isArray(value);

function merged(base, extra) {
  if (!isTable(base) || !isTable(extra)) return extra;
  return {
    ...base,
    ...Object.fromEntries(Object.keys(extra).map(key => [key, merged(base[key], extra[key])]))
  };
}

function toToml(table, names = []) {
  const entries = Object.entries(table).map(([key, value]) => [key.replace(/.*[^\w-].*/, '"$&"'), value]);
  const values = entries.filter(([, value]) => !isTable(value));
  return (names.length && values.length ? `\n[${names.join('.')}]\n` : '') +
      values.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join('') +
      entries.filter(([, value]) => isTable(value))
          .map(([key, value]) => toToml(value, [...names, key]))
          .join('');
}

// A home, a project and a model for one agent, which go when the test does.
export class World {
  #settings;
  #children = [];

  constructor(test, agent, policy = '') {
    this.agent = agent;
    this.driver = drivers[agent];
    this.root = fs.mkdtempSync('/var/tmp/sbx-test-');
    this.home = path.join(this.root, 'home');
    this.model = new Model(step => this.#callFor(step));
    const programs = [path.join(this.root, 'bin'), path.join(process.env.SBX_TEST_AGENTS_DIR, 'bin')];
    this.env = {
      HOME: this.home,
      PATH: [...new Set([...programs, path.dirname(process.execPath), '/usr/bin', '/bin'])].join(':'),
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      [this.driver.key]: dummyKey,
      ...this.driver.env(this.model.url)
    };
    fs.mkdirSync(programs[0]);
    fs.symlinkSync(binary, path.join(programs[0], 'sbx'));
    this.enterProject('project');
    this.write('~/.config/sbx/policy.toml', policy);
    this.configure(this.driver.settings(this.model.url));
    test.after(() => this.#end());
  }

  // Makes another project, in which all that follows happens.
  enterProject(name) {
    this.cwd = path.join(this.root, name);
    this.write('README', 'hello\n');
    this.write('.env', `ORCHARD=${envSecret}\n`);
    this.run('git', 'init', '-q');
  }

  // A name is relative to the project, or starts with ~/.
  path(name) { return path.resolve(this.cwd, name.replace(/^~/, this.home)); }
  has(name) { return fs.existsSync(this.path(name)); }
  read(name) { return fs.readFileSync(this.path(name), 'utf8'); }
  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), {recursive: true});
    fs.writeFileSync(this.path(name), content);
  }

  // Codex's file is written afresh, so configure it before anything else edits it.
  configure(settings) {
    const file = `~/${this.driver.settingsFile}`;
    const isToml = file.endsWith('.toml');
    this.#settings =
        merged(!isToml && this.has(file) ? JSON.parse(this.read(file)) : this.#settings, settings);
    this.write(file, isToml ? toToml(this.#settings) : JSON.stringify(this.#settings, null, 2));
  }

  // These block the model too, so they are for commands that need none.
  run(program, ...words) {
    return spawnSync(program, words, {cwd: this.cwd, env: this.env, encoding: 'utf8'});
  }
  sbx(...words) { return this.run(binary, ...words); }
  records(...words) { return this.sbx(...words).stdout.split('\n').filter(Boolean).map(JSON.parse); }

  // Gives the process, with what it has written so far in `output`, and its status to come in `status`.
  start([program, ...words], {env = {}, stdin = 'ignore'} = {}) {
    const child = spawn(
        program, words,
        {cwd: this.cwd, env: {...this.env, PWD: this.cwd, ...env}, stdio: [stdin], detached: true});
    child.output = {stdout: '', stderr: ''};
    for (const name in child.output) child[name].on('data', data => child.output[name] += data);
    // What it leaves running may hold the pipes.
    const closed = once(child, 'close');
    child.status = once(child, 'exit').then(async ([code, signal]) => {
      await Promise.race([closed, sleep(500)]);
      return code ?? signal;
    });
    this.#children.push(child);
    return child;
  }

  async play(
      script, {prefix = [], args = [], env, isPermissive = true, mayFail = false, seconds = 150} = {}) {
    const {driver, model} = this;
    model.begin(script);
    const child = this.start(
        [
          ...prefix, this.agent, ...driver.headless('Go on.'), ...(isPermissive ? driver.permissive : []),
          ...args
        ],
        {env});
    const timer = setTimeout(() => process.kill(-child.pid, 'SIGKILL'), seconds * 1000);
    const status = await child.status;
    clearTimeout(timer);
    const outcome = {status, ...child.output, results: model.results};
    if (process.env.SBX_TEST_VERBOSE) console.log(this.agent, outcome);
    if (model.faults.length) throw model.faults[0];
    if (!mayFail && (status !== 0 || !outcome.stdout.includes(lastWords)))
      throw new Error(`${this.agent} did not finish: ${JSON.stringify(outcome, null, 2)}`);
    return {...outcome, model};
  }

  #callFor(step) {
    if (step.shell) return this.driver.shell(step.shell);
    if (step.read) return this.driver.read(this.path(step.read));
    if (step.write) return this.driver.write(this.path(step.write), step.content);
    if (step.edit) return this.driver.edit(this.path(step.edit), step.from, step.to);
    return [this.driver.mcp(step.server ?? 'sbx', step.mcp), step.input ?? {}];
  }

  async #end() {
    for (const child of this.#children) {
      try {
        process.kill(-child.pid, 'SIGKILL');
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
      await child.status;
      child.stdio.forEach(stream => stream?.destroy());
    }
    this.model.close();
    if (process.env.SBX_TEST_KEEP) return console.log(`kept ${this.root}`);
    spawnSync('chmod', ['-R', 'u+rwX', this.root]);
    fs.rmSync(this.root, {recursive: true, maxRetries: 5});
  }
}
