// Opens `sbx audit report` in Chromium. The screenshots stay in the working directory.
import assert from 'node:assert/strict';
import {execFileSync, spawnSync} from 'node:child_process';
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import {after, before, test} from 'node:test';
import {chromium} from 'playwright-core';

const root = fs.mkdtempSync('/var/tmp/sbx-report-');
const project = `${root}/project`;
const env = {
  PATH: '/usr/local/bin:/usr/bin:/bin',
  HOME: `${root}/home`,
  LANG: 'C.UTF-8'
};
const token = `ghp_${'aB3x'.repeat(9)}`;
const markup = '</script><img src=x onerror=document.title=1><!--';
let browser;

const sbx = (...words) =>
    spawnSync(process.env.SBX_BINARY, words, {cwd: project, env, encoding: 'utf8', maxBuffer: 1 << 30});
const agent = script => sbx('run', '--profile', 'agent', '-c', script);

async function open(words, colorScheme = 'light') {
  const made = sbx('audit', 'report', ...words);
  assert.equal(made.status, 0, made.stderr);
  fs.writeFileSync(`${root}/report.html`, made.stdout);
  const page =
      await (await browser.newContext({colorScheme, offline: true, viewport: {width: 1200, height: 900}}))
          .newPage();
  const faults = [];
  page.on('request', request => request.url().startsWith('file:') || faults.push(request.url()));
  page.on('console', message => faults.push(message.text()));
  page.on('pageerror', error => faults.push(error.message));
  const start = performance.now();
  await page.goto(`file://${root}/report.html`);
  await page.getByRole('heading', {name: 'Timeline'}).waitFor();
  return {page, faults, html: made.stdout, ms: performance.now() - start};
}

before(async () => {
  fs.mkdirSync(`${env.HOME}/.config/sbx`, {recursive: true});
  fs.mkdirSync(project);
  const files = {
    'home/.gitconfig': '[user]\nname = Test\nemail = test@example.test\n',
    'home/.config/sbx/policy.toml':
        '[[risk.rule]]\nmatch = "sleep 0"\nlevel = "high"\nreason = "stands for a force push"\n',
    'project/.gitignore': '*.o\n',
    'project/Makefile': 'all: a.o b.o c.o d.o\nrelease:\n\tsleep 0\n',
    'project/settings.yml': 'name: app\n'
  };
  for (const name of 'abcd') files[`project/${name}.c`] = `int ${name};\n`;
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${root}/${name}`, text);
  execFileSync('sh', ['-c', 'git init -q; git add -A; git commit -qm first'], {cwd: project, env});
  for (const script of ['git status', 'git diff', 'git log -1', 'git status', 'ls']) agent(script);
  agent('make -j2');
  agent(`sed -i s/int/long/ a.c; echo pass''word: hunter2hunter2 >>settings.yml; echo ${token.slice(0, 9)}''${
      token.slice(9)} >notes`);
  agent('getent hosts registry.test');
  // Under the agent's profile it would be stopped for an approval.
  sbx('run', '--undoable', '-c', 'make release');
  agent(`echo '${markup}' >'<b>bold\u202e'`);
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim();
  browser = await chromium.launch(
      {executablePath, args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND']});
});

after(async () => {
  await browser?.close();
  fs.rmSync(root, {recursive: true, force: true});
});

test('what needs attention comes first, and noise is folded', async () => {
  const {page, faults} = await open([]);
  const first = page.locator('section').first();
  assert.equal(await first.locator('.card').count(), 2);
  assert.match(await first.innerText(), /^Needs attention[^]*registry\.test[^]*high risk, unasked: sleep 0/);
  assert.match(await page.locator('section').nth(1).innerText(), /5 runs that only read: git status ×2/);
  await page.getByText('make -j2').first().click();
  await page.getByText('cc ×4').waitFor();
  assert.doesNotMatch(await page.locator('main').innerText(), /cc1/);
  assert.deepEqual(faults, []);
});

test('a search finds nested programs, files and hosts', async () => {
  const {page} = await open([]);
  for (const [query, found] of [
           ['CC1', /1 run found[^]*make -j2/], ['settings.yml', /modified\s+settings.yml/],
           ['registry', /blocked\s+registry/], ['zzz', /Nothing matches/]]) {
    await page.getByRole('searchbox').fill(query);
    assert.match(await page.locator('main').innerText(), found);
  }
});

test('recorded text stays text', async () => {
  const {page, faults} = await open(['last', '--diffs']);
  const text = await page.locator('main').innerText();
  assert.ok(text.includes(`+${markup}`));
  assert.ok(text.includes('<b>bold') && !text.includes('\u202e'));
  assert.equal(await page.locator('img, b').count(), 0);
  assert.equal(await page.title(), 'sbx report');
  assert.deepEqual(faults, []);
});

test('patches are there on request, without their secrets', async () => {
  assert.ok(!(await open([])).html.includes('+long a;'));
  assert.ok(sbx('diff', '-p', JSON.parse(sbx('audit', '--json', '--file', 'notes').stdout).id)
                .stdout.includes(token));
  const {html} = await open(['--diffs']);
  assert.ok(html.includes('+long a;') && html.includes('+password: [REDACTED]'));
  assert.ok(!html.includes(token));

  const [given, body] = ['plain-words-of-mine', 'TWlkZGxlT2ZUaGVLZXk'];
  fs.writeFileSync(
      `${project}/deploy`,
      `-----BEGIN PRIVATE KEY-----\n${`${body}\n`.repeat(20)}-----END PRIVATE KEY-----\n`);
  sbx('run', '--undoable', '-e', `API_TOKEN=${given}`, '-c',
      'echo "val: $API_TOKEN" >conf; touch "f-$API_TOKEN"; sed -i 10s/T/t/ deploy');
  assert.ok([given, body].every(secret => sbx('diff', '-p').stdout.includes(secret)));
  const later = (await open(['last', '--diffs'])).html;
  assert.ok(later.includes('Left out: 3 files') && !later.includes(given) && !later.includes(body));
});

test('it has a light and a dark look', async () => {
  const backgrounds = new Set();
  for (const scheme of ['light', 'dark']) {
    const {page} = await open(['--diffs'], scheme);
    for (const command of ['make -j2', 'sed -i']) await page.getByText(command).first().click();
    await page.getByText('+long a;').waitFor();
    await page.screenshot({path: `${scheme}.png`, fullPage: true});
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(backgrounds.size, 2);
});

test('a report of 100,000 events makes only the elements that it shows', async t => {
  const sample = sbx('audit', 'export').stdout.trim().split('\n').map(line => JSON.parse(line));
  const lines = [];
  for (let round = 0, prev = '0'.repeat(64); lines.length < 100000; ++round) {
    for (const event of sample) {
      lines.push(JSON.stringify({...event, seq: lines.length + 1, prev, run: `${round}-${event.run}`}));
      prev = createHash('sha256').update(lines.at(-1)).digest('hex');
    }
  }
  fs.writeFileSync(`${root}/export`, lines.join('\n'));
  const {page, faults, ms} = await open(['--from', `${root}/export`]);
  t.diagnostic(`it opened in ${Math.round(ms)} ms`);
  assert.ok(await page.locator('*').count() < 10000);
  assert.deepEqual(faults, []);
});
