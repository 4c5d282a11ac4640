import * as stateless from '@modelcontextprotocol/client';
import * as statelessStdio from '@modelcontextprotocol/client/stdio';
import {Client} from '@modelcontextprotocol/sdk/client/index.js';
import {StdioClientTransport} from '@modelcontextprotocol/sdk/client/stdio.js';
import {StreamableHTTPClientTransport} from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {ElicitRequestSchema} from '@modelcontextprotocol/sdk/types.js';
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';

export const binary = process.env.SBX_BINARY;
export const token = 'ghp_' +
    'a1B2'.repeat(9);

export async function eventually(condition) {
  for (const end = Date.now() + 20000; !(await condition()); await sleep(20)) {
    if (Date.now() > end) throw new Error(`never true: ${condition}`);
  }
}

// A home and a workspace of its own, which go when the test does.
export class World {
  constructor(test, policy = '') {
    this.root = fs.mkdtempSync('/var/tmp/sbx-test-');
    this.cwd = path.join(this.root, 'project');
    this.env = {
      HOME: path.join(this.root, 'home'),
      PATH: '/usr/local/bin:/usr/bin:/bin',
      LANG: 'C.UTF-8',
      DEPLOY_TOKEN: token
    };
    this.endings = [];
    this.write('../home/.config/sbx/policy.toml', policy);
    this.write('README', 'hello\n');
    test.after(async () => {
      for (const end of this.endings.reverse()) await end();
      await eventually(() => this.sbx('ps').stdout === '');
      spawnSync('chmod', ['-R', 'u+rwX', this.root]);
      fs.rmSync(this.root, {recursive: true, maxRetries: 5});
    });
  }

  path(name) { return path.resolve(this.cwd, name); }
  has(name) { return fs.existsSync(this.path(name)); }
  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), {recursive: true});
    fs.writeFileSync(this.path(name), content);
  }

  run(program, ...words) {
    return spawnSync(program, words, {cwd: this.cwd, env: this.env, encoding: 'utf8'});
  }
  sbx(...words) { return this.run(binary, ...words); }
  records(...words) { return this.sbx(...words).stdout.split('\n').filter(Boolean).map(JSON.parse); }
  newestRun() { return this.records('audit', 'show', 'last', '--json')[0]; }

  // Gives the server's process, and a function that gives its next line as JSON.
  serve(...options) {
    const server = spawn(
        binary, ['mcp', ...options], {cwd: this.cwd, env: this.env, stdio: ['pipe', 'pipe', 'inherit']});
    const exit = once(server, 'exit');
    this.endings.push(() => (server.kill(), exit));
    const lines = readline.createInterface(server.stdout)[Symbol.asyncIterator]();
    return {server, exit, next: async () => JSON.parse((await lines.next()).value)};
  }

  // PERSON answers elicitations; without one, the client cannot ask.
  async connect({isStateless, isHttp}, {options = [], person, address, name = 'tests'} = {}) {
    const settings = {capabilities: person ? {elicitation: {form: {}}} : {}};
    const client = isStateless ?
        new stateless.Client(
            {name, version: '1'}, {...settings, versionNegotiation: {mode: {pin: '2026-07-28'}}}) :
        new Client({name, version: '1'}, settings);
    if (person)
      client.setRequestHandler(
          isStateless ? 'elicitation/create' : ElicitRequestSchema, request => person(request.params));
    if (isHttp) address ??= await this.serve('--http', ...options).next();
    const Http = isStateless ? stateless.StreamableHTTPClientTransport : StreamableHTTPClientTransport;
    const Stdio = isStateless ? statelessStdio.StdioClientTransport : StdioClientTransport;
    await client.connect(
        isHttp ?
            new Http(
                new URL(address.url), {requestInit: {headers: {Authorization: `Bearer ${address.token}`}}}) :
            new Stdio({command: binary, args: ['mcp', ...options], cwd: this.cwd, env: this.env}));
    this.endings.push(() => client.close());
    // From here on, the SDK checks each result against its tool's schema.
    const {tools} = await client.listTools();
    const call = async (tool, input = {}, signal) => {
      const request = {name: tool, arguments: input};
      const result = await (
          isStateless ? client.callTool(request, {signal}) : client.callTool(request, undefined, {signal}));
      return {...result.structuredContent, isError: result.isError, text: result.content[0].text};
    };
    return {client, call, address, names: tools.map(tool => tool.name)};
  }
}
