import http from 'node:http';
import {text} from 'node:stream/consumers';

import {wireFormats} from './wire_formats.js';

export const lastWords = 'The script is over.';

// A model on the loopback that plays a script. CALL_FOR turns a step into [a tool's name, its input].
export class Model {
  // Of all scripts so far.
  requests = [];
  faults = [];
  #steps;
  #searchedFor;

  constructor(callFor) {
    this.callFor = callFor;
    this.server = http.createServer((request, response) => this.#serve(request, response).catch(fault => {
      this.faults.push(fault);
      response.writeHead(400).end(JSON.stringify({error: {message: fault.message}}));
    }));
    // Without a host it has its port at once. The namespace has no other address.
    this.port = this.server.listen(0).address().port;
    this.url = `http://127.0.0.1:${this.port}`;
    this.begin([]);
  }

  begin(script) {
    this.script = script;
    this.results = [];
    this.tools = [];
    this.#steps = [];
    this.#searchedFor = -1;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  saw(part) { return this.requests.some(({body}) => body.includes(JSON.stringify(part).slice(1, -1))); }

  async #serve(request, response) {
    const {url, headers} = request;
    const raw = await text(request);
    this.requests.push({url, headers, body: raw});
    const format = wireFormats.find(format => format.path.test(url));
    if (!format || request.method !== 'POST') return response.writeHead(404).end('{}');
    const body = JSON.parse(raw);
    const answer = await this.#answer(format.tools(body), format.results(body));
    if (!body.stream && !url.includes(':stream')) {
      response.writeHead(200, {'content-type': 'application/json'});
      return response.end(JSON.stringify(format.whole(answer, body)));
    }
    response.writeHead(200, {'content-type': 'text/event-stream'});
    for (const event of format.events(answer, body)) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  async #answer(tools, results) {
    // A request without tools is the agent's own, as for a title.
    if (tools.length === 0) return {text: 'A title'};
    this.tools = tools;
    for (const [id, result] of results) this.results[Number(/step(\d+)/.exec(id)[1])] = result;
    const index = this.results.length;
    if (index === this.script.length) return {text: lastWords};
    const step = await (this.#steps[index] ??= this.#make(this.script[index]));
    const [name, input] = step.tool ? [step.tool, step.input] : this.callFor(step);
    const names = tools.map(tool => [tool.namespace, tool.name].filter(Boolean).join('__'));
    const tool = tools[names.indexOf(name)];
    // Codex offers a server's tools only to a model that has searched for them.
    const search = tools.find(tool => tool.type === 'tool_search');
    if (!tool && search && this.#searchedFor !== index) {
      this.#searchedFor = index;
      return {id: `search${index}`, tool: search, input: {query: name.replaceAll('__', ' '), limit: 50}};
    }
    if (!tool && !step.isUnoffered) throw new Error(`the agent offers no ${name}, only ${names.join(' ')}`);
    return {id: `call_step${index}`, tool: tool ?? {type: 'function', name}, input};
  }

  #make(step) { return typeof step === 'function' ? step(this.results) : step; }
}
