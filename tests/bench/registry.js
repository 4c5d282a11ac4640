// A registry of 200 packages over TLS, and a project that needs them all. Writes its port to a file once it
// listens.
const {execFileSync} = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const https = require('node:https');

const tarballs = new Map();
fs.mkdirSync('../package');
for (let number = 0; number < 200; ++number) {
  fs.writeFileSync('../package/package.json', JSON.stringify({name: `p${number}`, version: '1.0.0'}));
  for (let file = 0; file < 10; ++file)
    fs.writeFileSync(`../package/${file}.js`, `// ${crypto.randomBytes(4000).toString('hex')}\n`);
  tarballs.set(`p${number}`, execFileSync('tar', ['-C', '..', '-cz', 'package']));
}

const server = https.createServer(
    {key: fs.readFileSync('../host.key'), cert: fs.readFileSync('host.pem')},
    (request, response) => response.end(tarballs.get(request.url.slice(1, -4)) ?? 'x'));
server.listen(0, '127.0.0.1', () => {
  const {port} = server.address();
  const dependencies = {}, packages = {'': {dependencies}};
  for (const [name, bytes] of tarballs) {
    dependencies[name] = '1.0.0';
    packages[`node_modules/${name}`] = {
      version: '1.0.0',
      resolved: `https://api.test:${port}/${name}.tgz`,
      integrity: `sha512-${crypto.createHash('sha512').update(bytes).digest('base64')}`
    };
  }
  fs.writeFileSync('package.json', JSON.stringify({dependencies}));
  fs.writeFileSync('package-lock.json', JSON.stringify({lockfileVersion: 3, packages}));
  fs.writeFileSync('port', `${port}`);
});
