import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import {test} from 'node:test';

import {binary, eventually, token, World} from './harness.js';

const yes = {
  action: 'accept',
  content: {approve: true}
};
const asksForTouch = `[commands]\nask = ['touch']\ndeny = ['mkdir']\n`;

for (const way of [false, true].flatMap(
         isStateless => [false, true].map(isHttp => ({isStateless, isHttp})))) {
  const label = `${way.isStateless ? 'stateless' : 'with a session'} over ${way.isHttp ? 'HTTP' : 'stdio'}`;

  test(`exec and check, ${label}`, async t => {
    const world = new World(t, `${asksForTouch}[limits]\ntimeout = '3s'`);
    world.write('.env', 'A=hidden');
    world.write('sub/leak', token);
    const {call, names} = await world.connect(way, {options: ['--read', 'sub']});
    assert(!['host_exec', 'diff', 'reset'].some(name => names.includes(name)));
    const result = await call('exec', {command: 'pwd; cat leak; echo oops >&2; exit 3', cwd: 'sub'});
    assert.deepEqual(
        [result.stdout, result.stderr, result.exit_code], [`${world.path('sub')}\n[REDACTED]`, 'oops\n', 3]);
    assert.equal(world.newestRun().via, 'mcp');
    assert.match((await call('exec', {command: 'cat .env'})).messages.join(), /denied by profile agent/);
    assert.match(
        (await call('exec', {command: 'curl -s http://api.test', explain: true})).messages.join(),
        /--allow-host api.test/);
    assert.equal((await call('exec', {command: 'sleep 30', timeout_seconds: 0.1})).outcome, 'timed_out');
    assert.match(
        (await call('exec', {command: 'sleep 30', timeout_seconds: 999})).messages[0], /timed out after 3s/);
    const big = await call('exec', {command: `python3 -c "print('a' + 'é' * 500000 + 'end')"`});
    assert(big.truncated && Buffer.byteLength(big.stdout) <= 65536 && big.stdout.endsWith('éend\n'));
    assert.match(big.stdout, /^aé+\n\[sbx: truncated, \d+ bytes left out\]\né+end\n$/);
    assert.equal((await call('check', {command: 'touch x'})).decision, 'ask');
    assert(!(await call('check', {command: `if a; then b; fi ${token}`})).text.includes(token));
    assert.equal((await call('exec', {command: 'mkdir x'})).outcome, 'refused');
    for (const input
             of [{command: 'touch x', approve: true}, {command: 'touch x', cwd: '../home'}, {command: 7}, {}])
      assert((await call('exec', input)).isError);
    assert(!world.has('x') && !world.has('../home/x'));
  });

  test(`start, wait, kill and cancellation, ${label}`, async t => {
    const world = new World(t);
    const {call} = await world.connect(way);
    const {id} =
        await call('start', {command: 'echo early; until test -e go; do sleep 0.02; done; echo late'});
    await eventually(async () => (await call('wait', {id, timeout_seconds: 0})).stdout === 'early\n');
    assert.equal((await call('wait', {id, timeout_seconds: 0.05})).outcome, 'running');
    world.write('go', '');
    const ended = await call('wait', {id});
    assert.deepEqual([ended.stdout, ended.exit_code], ['early\nlate\n', 0]);
    assert.equal((await call('kill', {id: (await call('start', {command: 'sleep 60'})).id})).exit_code, 137);
    const stop = new AbortController();
    const cancelled = assert.rejects(call('exec', {command: ': >up; sleep 60'}, stop.signal));
    await eventually(() => world.has('up'));
    stop.abort();
    await cancelled;
    await eventually(() => world.newestRun().outcome === 'signalled');
  });

  test(`a Python REPL, ${label}`, async t => {
    const world = new World(t);
    const {call} = await world.connect(way);
    const {id} = await call('pty_create', {command: 'python3 -q', columns: 99});
    let output = '';
    const sees = text => eventually(
        async () => (output += (await call('pty_read', {id, settle_ms: 20})).output).includes(text));
    await sees('>>> ');
    await call('pty_write', {id, text: 'import os; 6 * 7, os.get_terminal_size().columns\n'});
    await sees('(42, 99)');
    assert.equal((await call('pty_read', {id, timeout_ms: 0})).output.includes('42'), false);
    await call('pty_write', {id, text: `print('x' * 300000); open('printed', 'w').close()\n`});
    await eventually(() => world.has('printed'));
    assert((await call('pty_read', {id})).dropped_bytes > 200000);
    assert.deepEqual((await call('pty_list')).terminals.map(one => [one.id, one.outcome]), [[id, 'running']]);
    await call('pty_close', {id});
    assert.deepEqual((await call('pty_list')).terminals, []);
    const inputs =
        world.records('audit', 'show', id, '--json')[0].events.filter(event => event.type === 'input');
    assert.deepEqual(inputs.map(event => event.length), [49, 50]);
    assert(!world.sbx('audit', 'export').stdout.includes('get_terminal_size'));
  });

  test(`files stay whole and secrets stay hidden, ${label}`, async t => {
    const world = new World(t);
    const code = 'password = get_password(user)\napi_key = os.environ["API_KEY"]\n';
    world.write('code.py', code + 'db_password = "hunter2hunter2"\n');
    world.write('.mcp.json', '{}');
    const {call} = await world.connect(way, {options: ['--file-size', '1K', '-e', 'DEPLOY_TOKEN']});
    const {content} = await call('read_file', {path: 'code.py'});
    assert.equal(content, code + 'db_password = "[REDACTED]"\n');
    assert((await call('write_file', {path: 'code.py', content})).isError);
    assert((await call('write_file', {path: '.mcp.json', content: ''})).isError);
    assert((await call('write_file', {path: 'README', content: 'x'.repeat(5000)})).isError);
    assert.equal(fs.readFileSync(world.path('README'), 'utf8'), 'hello\n');
    await call('write_file', {path: 'README', content: 'new'});
    assert.equal(fs.readFileSync(world.path('README'), 'utf8'), 'new');
    assert.deepEqual(fs.readdirSync(world.cwd).sort(), ['.mcp.json', 'README', 'code.py']);
    const {id} = await call('pty_create', {command: 'printf "a %.10s" "$DEPLOY_TOKEN"; read line'});
    assert.equal((await call('pty_read', {id})).output, 'a ');
  });

  test(`files and a box, ${label}`, async t => {
    const world = new World(t);
    world.run('git', 'init', '-q');
    world.write('../other/notes', 'private');
    world.write('.env', 'private');
    world.write('large', Buffer.alloc(2 ** 20 + 1));
    fs.symlinkSync('../other/notes', world.path('link'));
    const {call} = await world.connect(way, {options: ['--box', 'agent']});
    assert.equal((await call('diff')).summary, '');
    const bytes = Buffer.alloc(2 ** 20, 0xfe).toString('base64');
    await Promise.all([
      call('write_file', {path: 'new/text', content: 'é\n'}),
      call('write_file', {path: 'bytes', content: bytes, encoding: 'base64'})
    ]);
    assert.equal((await call('read_file', {path: 'new/text'})).content, 'é\n');
    assert((await call('read_file', {path: 'bytes'})).content === bytes);
    for (const path of ['../other/notes', 'link', '.env', 'large', 'missing', '.'])
      assert((await call('read_file', {path})).isError, path);
    for (const path of ['../other/notes', 'link', '.git/hooks/pre-commit', '/tmp/lost'])
      assert((await call('write_file', {path, content: 'x'})).isError, path);
    assert.equal(fs.readFileSync(world.path('../other/notes'), 'utf8'), 'private');
    assert(!world.has('new'));
    assert.match((await call('diff')).patch, /\+\+\+ b\/new\/text\n@@ -0,0 \+1,1 @@\n\+é\n/);
    await call('reset');
    assert((await call('read_file', {path: 'new/text'})).isError);
    assert(world.records('audit', 'export')
               .some(event => event.action === 'write' && event.path === world.path('new/text')));
  });

  test(`questions go to the person, ${label}`, async t => {
    const world = new World(t, `${asksForTouch}[sandbox]\nhost_commands = true`);
    const questions = [];
    const person = ({message}) =>
        (questions.push(message), /granted|host-made|WebFetch/.test(message) ? yes : {action: 'decline'});
    const {call} = await world.connect(way, {person});
    assert.equal((await call('exec', {command: 'touch granted'})).exit_code, 0);
    assert.equal(world.newestRun().approver, 'client');
    assert.equal((await call('exec', {command: 'touch declined'})).outcome, 'refused');
    assert.equal((await call('host_exec', {command: 'echo $SBX_BACKEND >../host-made'})).exit_code, 0);
    assert.deepEqual(
        ['granted', 'declined', '../host-made'].map(name => world.has(name)), [true, false, true]);
    assert.match(questions[2], /NONE/);

    const approve = async (tool_name, input) => JSON.parse((await call('approve', {tool_name, input})).text);
    const wrapped = await approve(
        'Bash', {command: `echo "it's $SBX_BACKEND"\ncat .env ../host-made`, description: 'kept'});
    assert.equal(wrapped.updatedInput.description, 'kept');
    assert.equal(world.run('sh', '-c', wrapped.updatedInput.command).stdout, `it's native\n`);
    const single = (await approve('Bash', {command: 'touch granted-too'})).updatedInput.command;
    assert.deepEqual([1, 2].map(() => world.run('sh', '-c', single).status), [0, 126]);
    world.write('.env', '');
    const uses = [
      ['Bash', {command: 'mkdir x'}, 'deny'], ['Read', {file_path: 'README'}, 'allow'],
      ['Read', {file_path: '../host-made'}, 'deny'], ['Edit', {file_path: 'src/new'}, 'allow'],
      ['Write', {file_path: '.sbx.toml'}, 'deny'], ['Write', {file_path: '/etc/x'}, 'deny'],
      ['Grep', {pattern: 'A'}, 'deny'], ['WebFetch', {url: 'https://api.test'}, 'allow'],
      ['Deploy', {}, 'deny'], ['mcp__sbx__exec', {command: 'true'}, 'allow']
    ];
    for (const [tool, input, expected] of uses)
      assert.equal((await approve(tool, input)).behavior, expected, JSON.stringify([tool, input]));
    assert.equal(questions.length, 6);
  });

  test(`a client that cannot ask waits for a grant, ${label}`, async t => {
    const world = new World(t, asksForTouch);
    const {call} = await world.connect(way, {options: ['--wait-approval', '1m']});
    for (const [tool, input] of [
             ['exec', {command: 'touch x'}], ['approve', {tool_name: 'Deploy', input: {}}]]) {
      const result = call(tool, input);
      await eventually(() => world.records('approvals', '--json').length === 1);
      world.sbx('approvals', 'grant', world.records('approvals', '--json')[0].id);
      assert.match((await result).text, /"exit_code":0|"allow"/);
    }
  });

  test(`a cancelled question waits for a grant, ${label}`, async t => {
    const world = new World(t, asksForTouch);
    const {call} =
        await world.connect(way, {options: ['--wait-approval', '1m'], person: () => ({action: 'cancel'})});
    const result = call('exec', {command: 'touch x'});
    await eventually(() => world.records('approvals', '--json').length === 1);
    assert(!world.has('x'));
    world.sbx('approvals', 'grant', 'last');
    assert.equal((await result).exit_code, 0);
  });

  test(`an unlisted host is the person's to allow, ${label}`, async t => {
    const world = new World(t, `[network]\nhosts = {'yes.test' = '127.0.0.1', 'no.test' = '127.0.0.1'}`);
    const server = http.createServer((request, response) => response.end('reached')).listen(0, '127.0.0.1');
    await once(server, 'listening');
    world.endings.push(() => server.close());
    const questions = [];
    const person = ({message}) =>
        (questions.push(message), /host +yes/.test(message) ? yes : {action: 'decline'});
    const {call} = await world.connect(way, {options: ['--net', 'ask'], person});
    const get = async host =>
        (await call('exec', {command: `curl -s http://${host}:${server.address().port}`})).stdout;
    assert.deepEqual([await get('yes.test'), await get('yes.test')], ['reached', 'reached']);
    assert.match(await get('no.test'), /blocked no.test:\d+: it was not approved/);
    assert.equal(questions.length, 2);
    assert.match(world.sbx('audit', 'export').stdout, /"host":"yes.test:\d+".*"by":"client"/);
  });

  test(`each client has a session of its own, ${label}`, async t => {
    const world = new World(t);
    const first = await world.connect(way, {name: 'My Agent'});
    const second = await world.connect(way, {address: first.address, name: 'another'});
    await first.call(
        'exec', {command: 'echo kept >/tmp/note; python3 -m http.server -b 127.0.0.1 8123 &>/dev/null &'});
    const command =
        'cat /tmp/note; curl -s --retry 20 --retry-delay 1 --retry-connrefused 127.0.0.1:8123/README';
    assert.equal((await first.call('exec', {command})).stdout, 'kept\nhello\n');
    await first.call('edit_file', {path: 'README', old_text: 'hello', new_text: 'goodbye'});
    const {session, tags} = world.newestRun();
    assert.match(session, /^mcp-my-agent-\w+$/);
    assert.equal(tags.client, 'My Agent');
    assert.equal(
        (await second.call('exec', {command: 'cat /tmp/note || curl -s 127.0.0.1:8123'})).exit_code, 7);
    const table = world.sbx('audit', '--session', session).stdout;
    assert.match(table, / edit_file \S+README\n/);
    assert.match(table, /  cat \/tmp\/note; curl/);
    assert.equal(world.sbx('undo', '--session', session).status, 0);
    assert.equal(fs.readFileSync(world.path('README'), 'utf8'), 'hello\n');
    if (way.isStateless && way.isHttp) return;
    const isLive = () => world.sbx('session', 'list').stdout.includes(session);
    assert(isLive());
    await first.client.close();
    await eventually(() => !isLive());
  });

  test(`a client's processes are its own, and end with it, ${label}`, async t => {
    const world = new World(t);
    const first = await world.connect(way);
    const second = await world.connect(way, {address: first.address, name: 'another'});
    const {id} = await first.call('pty_create');
    assert.deepEqual((await second.call('pty_list')).terminals, []);
    for (const tool of ['pty_read', 'pty_close', 'wait']) assert((await second.call(tool, {id})).isError);
    // Stateless HTTP has no way to say goodbye.
    await (way.isStateless && way.isHttp ? first.call('pty_close', {id}) : first.client.close());
    await eventually(() => world.newestRun().outcome === 'signalled');
  });
}

const overStdio = {
  isStateless: false,
  isHttp: false
};

test('a session ends even if its server is killed', async t => {
  const world = new World(t);
  const {server, next} = world.serve();
  const params = {name: 'exec', arguments: {command: 'sleep 600 &>/dev/null &'}};
  server.stdin.write(JSON.stringify({jsonrpc: '2.0', id: 1, method: 'tools/call', params}) + '\n');
  await next();
  assert.equal(world.records('session', 'list', '--json').length, 1);
  server.kill('SIGKILL');
  await eventually(() => world.records('session', 'list', '--json').length === 0);
});

test('approve gives Claude Code text alone, and others the structure too', async t => {
  const world = new World(t);
  for (const name of ['claude-code', 'another']) {
    const {call, client} = await world.connect(overStdio, {name});
    const answer = await call('approve', {tool_name: 'Read', input: {file_path: 'README'}});
    assert.equal(JSON.parse(answer.text).behavior, 'allow');
    assert.equal('behavior' in answer, name === 'another');
    const {outputSchema} = (await client.listTools()).tools.find(tool => tool.name === 'approve');
    assert.equal(outputSchema !== undefined, name === 'another');
  }
});

test('a file of any size is read by lines', async t => {
  const world = new World(t);
  world.write('long', Array.from({length: 300000}, (_, i) => `line ${i + 1}`).join('\n'));
  world.write('wide', 'x'.repeat(70000));
  world.write('leak', `a\n${token}\n`);
  world.write('.env', 'A=hidden');
  const {call} = await world.connect(overStdio);
  const read = async input => {
    const {content, lines, next} = await call('read_lines', {path: 'long', ...input});
    return [content, lines, next];
  };
  assert.deepEqual(await read({first: 200000, count: 2}), ['line 200000\nline 200001\n', 2, 200002]);
  assert.deepEqual(await read({first: 300000}), ['line 300000', 1, null]);
  assert.deepEqual(await read({first: 300001}), ['', 0, null]);
  assert.deepEqual(await read({path: 'leak'}), ['a\n[REDACTED]\n', 2, null]);
  const [content, lines, next] = await read({count: 1e9});
  assert(content.length <= 65536 && content.endsWith(`line ${lines}\n`) && next === lines + 1);
  for (const input
           of [{path: '.env'}, {path: 'missing'}, {path: '.'}, {path: 'wide'}, {path: 'long', first: 0}])
    assert((await call('read_lines', input)).isError, JSON.stringify(input));
});

test('an edit changes just its text, or nothing', async t => {
  const world = new World(t);
  const text = `key = ${token}\ntwice twice\n0 1 2 3 4 5\n`;
  world.write('code', text);
  world.write('.env', 'A=hidden');
  world.write('.mcp.json', '{}');
  const {call} = await world.connect(overStdio);
  const edit = (path, old_text, new_text, all) => call('edit_file', {path, old_text, new_text, all});
  const faults = [
    [['code', 'twice', 'once'], /2 times/], [['code', 'absent', ''], /does not hold/],
    [['code', '', 'new'], /not/], [['code', 'key = [REDACTED]', ''], /redacted part/],
    [['code', 'key', '[REDACTED]'], /redacted part/], [['missing', 'a', 'b'], /No such file/],
    [['.env', 'A', 'B'], /denied/], [['.mcp.json', '{}', ''], /Read-only|denied/]
  ];
  for (const [input, message] of faults) {
    const result = await edit(...input);
    assert(result.isError);
    assert.match(result.text, message);
  }
  assert.equal(fs.readFileSync(world.path('code'), 'utf8'), text);
  assert.equal((await edit('code', 'twice', '$& \\1', true)).replaced, 2);
  await Promise.all([0, 2, 3, 4].map(digit => edit('code', `${digit} `, `<${digit}>`)));
  assert.equal(
      fs.readFileSync(world.path('code'), 'utf8'), `key = ${token}\n$& \\1 $& \\1\n<0>1 <2><3><4>5\n`);
  await edit('new/file', '', 'made');
  assert.equal(fs.readFileSync(world.path('new/file'), 'utf8'), 'made');
});

test('files are found and searched, with git and without', async t => {
  const world = new World(t);
  for (const name of ['a.py', 'src/-b c.py', 'src/deep/d.js', 'build/e.py', '.env', '../other/f.py'])
    world.write(name, `x\nNeedle ${token}\n`);
  const {call} = await world.connect(overStdio);
  const find = async input => (await call('find_files', input)).found;
  assert.equal(await find({glob: '*.py'}), 'a.py\nbuild/e.py\nsrc/-b c.py\n');
  world.run('git', 'init', '-q');
  world.write('.gitignore', 'build');
  assert.equal(await find({glob: '*.py'}), 'a.py\nsrc/-b c.py\n');
  assert.equal(await find({glob: 'src/**/*.{py,js}'}), 'src/-b c.py\nsrc/deep/d.js\n');
  assert.equal(await find({path: 'build'}), 'e.py\n');
  const search = input => call('search_files', {pattern: 'Ne+dle', ...input});
  const all = await search({});
  assert.equal(
      all.found,
      ['a.py', 'src/-b c.py', 'src/deep/d.js'].map(name => `${name}:2:Needle [REDACTED]\n`).join(''));
  assert.match(all.skipped, /\.env/);
  assert.deepEqual([all.truncated, (await search({limit: 2})).truncated], [false, true]);
  assert.equal((await search({pattern: 'needle'})).found, '');
  assert.match(
      (await search({pattern: 'needle', ignore_case: true, path: 'src', glob: '*.py'})).found,
      /^-b c.py:2:.*\n$/);
  assert.match((await search({path: 'a.py'})).found, /a.py:2:/);
  assert.equal((await search({pattern: `$(touch ran)'; touch ran`})).found, '');
  assert(!world.has('ran'));
  world.write('numbers', Array.from({length: 90000}, (_, i) => i).join('\n'));
  const numbers = await search({pattern: '^\\d{4}$', glob: 'numbers', limit: 1});
  assert.deepEqual([numbers.found, numbers.skipped], ['numbers:1001:1000\n', '']);
  const edit =
      await call('edit_file', {path: '.git/config', old_text: '[core]', new_text: '[core]\n\tpager = less'});
  assert(edit.isError && edit.text.includes('core.pager'), edit.text);
  for (const input of [{pattern: 'a('}, {path: '../other'}, {path: 'missing'}, {glob: '/etc/*'}])
    assert((await search(input)).isError, JSON.stringify(input));
});

test('inside another sbx, a server with an allowlist works and says what it has instead', async t => {
  const world = new World(t);
  fs.copyFileSync(binary, world.path('sbx'));
  const params = {name: 'exec', arguments: {command: 'echo $SBX_NETWORK'}};
  world.write('request', JSON.stringify({jsonrpc: '2.0', id: 1, method: 'tools/call', params}));
  for (const [outer, network, words] of [
           ['--allow-host=api.test', 'open', /what the outer sandbox may/],
           ['--net=open', 'off', /no network/]]) {
    const {stdout, stderr} = world.sbx(
        'run', '--profile=agent', outer, '-c', '(cat request; echo; sleep 2) | ./sbx mcp --allow-host @npm');
    assert.equal(JSON.parse(stdout).result.structuredContent.stdout, `${network}\n`);
    assert.match(stderr, words);
  }
});

test('source files of the standard libraries come back as they are', async t => {
  const world = new World(t);
  const libraries = [
    execFileSync('/usr/bin/python3', ['-c', 'import os; print(os.path.dirname(os.__file__))']),
    execFileSync('npm', ['root', '--global']),
  ].map(path => fs.realpathSync(path.toString().trim()));
  const suspects =
      execFileSync(
          'grep', ['-rliE', '--include=*.py', '--include=*.js', 'passw|token|secret', ...libraries],
          {maxBuffer: 1 << 24})
          .toString()
          .trim()
          .split('\n')
          .filter(path => fs.statSync(path).size < 1 << 20);
  assert(suspects.length > 100);
  const {call} = await world.connect(
      {isStateless: false, isHttp: false}, {options: libraries.flatMap(path => ['--read', path])});
  const changed = [];
  for (const path of suspects) {
    if ((await call('read_file', {path})).redacted) changed.push(path);
  }
  assert.deepEqual(changed, []);
});
