// Claude Code as a person uses it: in a terminal, signed in to a mock of its maker's hosts.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import https from 'node:https';
import test from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';

import {agents, eventually, World} from './harness.js';
import {lastWords} from './model.js';

const hosts = ['api.anthropic.com', 'platform.claude.com'];
const token = 'token-from-the-mock';
const answers = {
  '/v1/oauth/token':
      {access_token: token, refresh_token: 'again', expires_in: 86400, scope: 'user:inference user:profile'},
  '/api/oauth/profile': {
    account: {uuid: 'a', email: 'a@example.com'},
    organization: {uuid: 'o', organization_type: 'claude_max'}
  }
};

// What it asks, and the keys that answer that.
const questions = {
  'Choose the text style': ['Enter'],
  'Select login method': ['Enter'],
  'Paste code here': ['code#state', 'Enter'],
  'Login successful': ['Enter'],
  'Security notes': ['Enter'],
  'Trust this folder?': ['Down', 'Enter']
};

async function serveSignIn(t, world) {
  const [key, cert] = ['~/key.pem', '~/cert.pem'].map(name => world.path(name));
  world.run(
      'openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=mock', '-addext',
      `subjectAltName=${hosts.map(host => `DNS:${host}`)}`, '-keyout', key, '-out', cert);
  world.env.NODE_EXTRA_CA_CERTS = cert;
  const server = https.createServer({key: world.read(key), cert: world.read(cert)}, (request, response) => {
    response.writeHead(200, {'content-type': 'application/json'});
    response.end(JSON.stringify(answers[request.url] ?? {}));
  });
  t.after(() => (server.close(), server.closeAllConnections()));
  await once(server.listen(443, '127.0.0.1'), 'listening');
}

// Starts it, has one exchange with the model, and leaves. Gives the questions that came before.
async function converse(world) {
  const socket = `${world.root}/tmux-${Date.now()}`;
  const tmux = (...words) => world.run('tmux', '-S', socket, ...words);
  const screen = () => tmux('capture-pane', '-p').stdout;
  const shown = (...texts) => eventually(() => texts.find(text => screen().includes(text)));
  // It ignores a key that comes at once, and takes several at once for a paste.
  const type = async (...keys) => {
    for (const key of keys) await sleep(800).then(() => tmux('send-keys', key));
  };
  const asked = [];
  tmux('new-session', '-d', '-x', '150', '-y', '50', 'sbx agent claude; echo "status $?"; sleep 60');
  try {
    for (;;) {
      const question =
          await shown(...Object.keys(questions).filter(one => !asked.includes(one)), 'shift+tab');
      if (!questions[question]) break;
      asked.push(question);
      await type(...questions[question]);
    }
    await type('hello', 'Enter');
    await shown(lastWords);
    await type('/exit', 'Enter');
    await shown('status 0');
    assert.match(screen(), /sbx diff --session claude-/);
    assert.doesNotMatch(screen(), /--write/);
    return asked;
  } catch (failure) {
    throw new Error(`${failure.message}\n${screen()}`);
  } finally {
    tmux('kill-server');
  }
}

if (agents.includes('claude')) {
  test('claude inside signs in once, and asks nothing at its second start', async t => {
    const world =
        new World(t, 'claude', hosts.map(host => `network.hosts."${host}" = "127.0.0.1"\n`).join(''));
    delete world.env.ANTHROPIC_API_KEY;
    await serveSignIn(t, world);
    assert.deepEqual(await converse(world), Object.keys(questions));
    assert.deepEqual(await converse(world), []);

    world.enterProject('second');
    world.model.requests = [];
    assert.deepEqual(await converse(world), ['Trust this folder?']);
    assert.ok(world.model.requests.some(({headers}) => headers.authorization === `Bearer ${token}`));
    assert.ok(!world.has('~/.claude/.credentials.json'));
  });
}
