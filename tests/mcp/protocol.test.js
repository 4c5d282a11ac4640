import assert from 'node:assert/strict';
import http from 'node:http';
import {test} from 'node:test';

import {eventually, World} from './harness.js';

const meta = version => ({
  'io.modelcontextprotocol/protocolVersion': version,
  'io.modelcontextprotocol/clientCapabilities': {elicitation: {}}
});
const message = (method, params, id) => ({jsonrpc: '2.0', id, method, params});
const request = (method, params) => JSON.stringify(message(method, params, 1));
const statelessly = (method, params) => message(method, {...params, _meta: meta('2026-07-28')}, 1);

// Gives functions that send a message, give the next one, and do both.
function overStdio(world) {
  const {server, next} = world.serve();
  const send = body => server.stdin.write(`${JSON.stringify(body)}\n`);
  return {send, next, ask: body => (send(body), next())};
}

// Gives a function that posts a message.
async function overHttp(world) {
  const {url, token} = await world.serve('--http').next();
  return async (body, headers) => {
    const reply = await fetch(url, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: {authorization: `Bearer ${token}`, ...headers}
    });
    const text = await reply.text();
    return {
      status: reply.status,
      session: reply.headers.get('mcp-session-id'),
      body: text && JSON.parse(text)
    };
  };
}

test('bad messages get their errors, and the server lives on', async t => {
  const {server, next, exit} = new World(t).serve();
  const cases = [
    ['{"jsonrpc"', -32700], ['\xff', -32700], ['['.repeat(1e6), -32700], ['[]', -32600], ['7', -32600],
    ['{"id":1,"method":"ping"}', -32600], ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600],
    [request('ping', {pad: 'x'.repeat(9e6)}), -32600], [request('nothing'), -32601],
    [request('ping', 7), -32602], [request('tools/call', {name: 'nothing'}), -32602],
    [request('tools/call'), -32602], [request('tools/call', {name: 'exec', arguments: []}), -32602],
    [request('tools/list', {_meta: meta('1999-01-01')}), -32022],
    [request('tools/list', {_meta: meta()}), -32602], [request('tools/list', {_meta: meta(2026)}), -32602],
    [request('server/discover'), -32602], [request('tools/list', {cursor: 'unknown'}), -32602]
  ];
  for (const [text, code] of cases) {
    server.stdin.write(`${text}\n`);
    assert.equal((await next()).error.code, code, text.slice(0, 80));
  }
  server.stdin.end(`{"jsonrpc":"2.0","method":"unknown"}\r\n\n${
      request('tools/call', {name: 'exec', arguments: {command: 'echo alive'}})}`);
  assert.equal((await next()).result.structuredContent.stdout, 'alive\n');
  assert.deepEqual(await exit, [0, null]);
});

test('an answer is good once, and only for the call that it was asked for', async t => {
  const world = new World(t, `[commands]\nask = ['touch']`);
  const {server, next} = world.serve();
  const call = (command, more) => {
    server.stdin.write(`${
        request('tools/call', {name: 'exec', arguments: {command}, _meta: meta('2026-07-28'), ...more})}\n`);
    return next();
  };
  const inputResponses = {approval: {action: 'accept', content: {approve: true}}};
  const {requestState, resultType} = (await call('touch a', {inputResponses})).result;
  assert.equal(resultType, 'input_required');
  assert.equal((await call('touch b', {inputResponses, requestState})).error.code, -32602);
  assert(!world.has('a'));
  assert.equal((await call('touch a', {inputResponses, requestState})).result.resultType, 'complete');
  assert.equal((await call('touch a', {inputResponses, requestState})).error.code, -32602);
  assert(world.has('a') && !world.has('b'));
});

test('commands end when the server is killed', async t => {
  const world = new World(t);
  const {server} = world.serve();
  server.stdin.write(`${request('tools/call', {name: 'exec', arguments: {command: ': >up; sleep 60'}})}\n`);
  await eventually(() => world.has('up'));
  server.kill('SIGKILL');
  await eventually(() => world.records('audit', '--json')[0].outcome === 'signalled');
});

test('HTTP wants the token, a local origin and matching headers', async t => {
  const {url, token} = await new World(t).serve('--http').next();
  const usual = {
    'authorization': `Bearer ${token}`,
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/list'
  };
  const status = (headers, body = request('tools/list', {_meta: meta('2026-07-28')}), method = 'POST') =>
      new Promise((resolve, reject) => {
        http.request(
                url, {method, headers: {...usual, ...headers}, agent: false},
                reply => resolve(reply.resume().statusCode))
            .on('error', reject)
            .end(body);
      });
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal(await status({authorization: 'Bearer wrong'}), 401);
  for (const origin of ['https://evil.test', 'http://localhost.evil.test', 'null'])
    assert.equal(await status({origin}), 403);
  assert.equal(await status({host: 'evil.test'}), 403);
  assert.equal(await status({'mcp-method': 'tools/call'}), 400);
  assert.equal(await status({'mcp-method': 'nothing'}, request('nothing', {_meta: meta('2026-07-28')})), 404);
  assert.equal(
      await status({'mcp-protocol-version': '2025-11-25', 'mcp-session-id': 'gone'}, request('ping')), 404);
  assert.equal(await status({}, '{'), 400);
  assert.equal(await status({}, 'x'.repeat(9e6)), 413);
  assert.equal(await status({}, '', 'GET'), 405);
  assert.equal(await status({origin: 'http://localhost:3000'}), 200);
});

test('an error has the id of its request, or none', async t => {
  const world = new World(t);
  assert(!('id' in await overStdio(world).ask(7)));
  const post = await overHttp(world);
  assert(!('id' in (await post(message('ping', {}, 5), {authorization: 'Bearer wrong'})).body));
  const {status, body} = await post(message('ping', {}, 5), {'mcp-session-id': 'gone'});
  assert.deepEqual([status, body.id], [404, 5]);
});

test('HTTP tells a missing version from an unknown one', async t => {
  const post = await overHttp(new World(t));
  const list = version =>
      post(message('tools/list', {}, 1), {'mcp-protocol-version': version, 'mcp-method': 'tools/list'});
  const missing = await list('2026-07-28');
  assert.deepEqual([missing.status, missing.body.error.code], [400, -32602]);
  const {status, body: {error}} = await list('2099-01-01');
  assert.deepEqual([status, error.code, error.data.requested], [400, -32022, '2099-01-01']);
  assert(error.data.supported.includes('2026-07-28'));
});

test('a retry without an answer is asked again, if it says that it can be', async t => {
  const {ask} = overStdio(new World(t, `[commands]\nask = ['touch']`));
  const call = more => statelessly('tools/call', {name: 'exec', arguments: {command: 'touch a'}, ...more});
  let {requestState} = (await ask(call())).result;
  assert.equal((await ask(call({requestState, inputResponses: 'yes'}))).error.code, -32602);
  ({requestState} = (await ask(call({requestState}))).result);
  const unable = call({requestState});
  unable.params._meta['io.modelcontextprotocol/clientCapabilities'] = {};
  assert.equal((await ask(unable)).result.structuredContent.outcome, 'refused');
});

test('over stateless HTTP, a notification cancels nobody\'s call', async t => {
  const world = new World(t);
  const post = await overHttp(world);
  const headers = {'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'exec'};
  const command = ': >up; until test -e go; do sleep 0.02; done';
  const result = post(statelessly('tools/call', {name: 'exec', arguments: {command}}), headers);
  await eventually(() => world.has('up'));
  assert.equal((await post(message('notifications/cancelled', {requestId: 1}), headers)).status, 202);
  world.write('go', '');
  assert.equal((await result).body.result.structuredContent.exit_code, 0);
});

test('a subscription is acknowledged with no notifications, and ends', async t => {
  const {ask, next} = overStdio(new World(t));
  const {method, params} =
      await ask(statelessly('subscriptions/listen', {notifications: {toolsListChanged: true}}));
  assert.equal(method, 'notifications/subscriptions/acknowledged');
  assert.deepEqual(params, {_meta: {'io.modelcontextprotocol/subscriptionId': 1}, notifications: {}});
  const {id, result} = await next();
  assert.deepEqual(
      [id, result.resultType, result._meta['io.modelcontextprotocol/subscriptionId']], [1, 'complete', 1]);
});

test('batches are served under 2025-03-26, and under no other version', async t => {
  const world = new World(t);
  const hello = protocolVersion => message(
      'initialize', {protocolVersion, capabilities: {}, clientInfo: {name: 'tests', version: '1'}}, 0);
  const initialized = message('notifications/initialized');
  const exec = (command, id) => message('tools/call', {name: 'exec', arguments: {command}}, id);
  const batch = [initialized, exec('echo hi', 1), message('ping', {}, 2), hello('2025-03-26')];
  const check = responses => {
    const [refused, ran, pinged] = responses.sort((a, b) => a.id - b.id);
    assert.deepEqual(
        [responses.length, refused.error.code, ran.result.structuredContent.stdout, pinged.result],
        [3, -32600, 'hi\n', {}]);
  };

  const {send, ask} = overStdio(world);
  await ask(hello('2025-03-26'));
  send([initialized]);
  check(await ask(batch));
  send([exec('sleep 60', 3), message('ping', {}, 4)]);
  assert.deepEqual((await ask(message('notifications/cancelled', {requestId: 3}))).map(one => one.id), [4]);

  const post = await overHttp(world);
  const open = async version => ({'mcp-session-id': (await post(hello(version))).session});
  const session = await open('2025-03-26');
  assert.equal((await post([initialized], session)).status, 202);
  check((await post(batch, session)).body);
  assert.equal((await post([], session)).status, 400);
  assert.equal((await post(batch, await open('2025-06-18'))).status, 400);
});

test('a whole number with a fraction of zero is an integer', async t => {
  const {server, next} = new World(t).serve();
  for (const [rows, isError] of [['24.5', true], ['24.0', false]]) {
    const call = request('tools/call', {name: 'pty_create', arguments: {rows: 'ROWS'}});
    server.stdin.write(`${call.replace('"ROWS"', rows)}\n`);
    assert.equal((await next()).result.isError, isError);
  }
});
