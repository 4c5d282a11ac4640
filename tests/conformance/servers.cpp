#include "tests/conformance/servers.hpp"

#include <netinet/in.h>

#include "core/base/error.hpp"

namespace sbx::test {
namespace {

constexpr std::string_view make_certificates = R"(
key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=tests -addext keyUsage=keyCertSign
openssl req -x509 $key -keyout host.key -out host.pem -subj /CN=api.test -CA ca.pem -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:api.test,DNS:other.test,DNS:localhost,DNS:registry.npmjs.org,DNS:github.com
)";

constexpr std::string_view server_code = R"py(
import base64, gzip, hashlib, http.server, json, resource, socket, socketserver, ssl, subprocess, threading, urllib.parse
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
token = os.environ['API_KEY']
released, ports = threading.Event(), {}

def note(*words):
    with open('seen', 'a') as seen: print(*words, file=seen)

class Web(http.server.SimpleHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    def log_message(self, *_): pass
    def head(self, status=200, **fields):
        self.send_response(status)
        for name, value in fields.items(): self.send_header(name.replace('_', '-'), value)
        self.end_headers()
    def reply(self, body, status=200, **fields):
        self.head(status, Content_Length=len(body), **fields)
        if self.command != 'HEAD': self.wfile.write(body)
    def chunk(self, data): self.wfile.write(b'%x\r\n%s\r\n' % (len(data), data))
    def is_known(self):
        return self.headers.get('Authorization', '').replace('basic ', 'Basic ') in ('Bearer ' + token, 'Basic ' + base64.b64encode(b'me:' + token.encode()).decode())
    def serve_members(self, body=b''):
        if not self.is_known(): return self.reply(b'{}', 401, WWW_Authenticate='Basic')
        path, _, query = self.path.partition('?')
        if path.startswith('/git/'):
            variables = dict(os.environ, GIT_PROJECT_ROOT='.', GIT_HTTP_EXPORT_ALL='1', REMOTE_USER='me', PATH_INFO=path[4:], QUERY_STRING=query,
                             REQUEST_METHOD=self.command, CONTENT_TYPE=self.headers.get('Content-Type', ''))
            head, _, body = subprocess.run(['git', 'http-backend'], env=variables, input=body, capture_output=True).stdout.partition(b'\r\n\r\n')
            return self.reply(body, **dict(line.split(': ', 1) for line in head.decode().split('\r\n')))
        if self.command == 'PUT': note('published', path)
        if path.endswith('.tgz'): return self.reply(open('inner-1.0.0.tgz', 'rb').read())
        version = dict(name='inner', version='1.0.0', dist=dict(tarball=f'https://{self.headers["Host"]}/npm/inner.tgz'))
        if path != '/npm/inner': return self.reply(b'{}', 200 if body else 404)
        self.reply(json.dumps({'name': 'inner', 'dist-tags': {'latest': '1.0.0'}, 'versions': {'1.0.0': version}}).encode())
    def do_PUT(self): self.do_POST()
    def do_HEAD(self): self.do_GET()
    def do_GET(self):
        login = self.headers.get('Authorization', '')
        note(self.path, login)
        if self.path.startswith(('/git/', '/npm/')): return self.serve_members()
        is_known = self.is_known()
        path, _, query = self.path.partition('?')
        if path == '/hello': self.reply(b'hello')
        elif path == '/whoami': self.reply(b'known' if is_known else b'stranger')
        elif path == '/echo': self.reply((login + ' ' + urllib.parse.quote(login, '')).encode(), X_Echo=login)
        elif path == '/gzip': self.reply(gzip.compress(b'packed'), Content_Encoding='gzip')
        elif path == '/release': released.set(); self.reply(b'')
        elif path == '/drip':
            self.head(Transfer_Encoding='chunked')
            for byte in login: self.chunk(byte.encode())
            self.chunk(b'')
        elif path == '/stream':
            self.head(Transfer_Encoding='chunked')
            self.chunk(b'first\n'); released.wait(); self.chunk(b'second\n'); self.chunk(b'')
        elif path == '/big':
            self.head(Content_Length=query)
            for _ in range(int(query) >> 20): self.wfile.write(bytes(1 << 20))
        elif path == '/upgrade':
            self.head(101, Upgrade='shout', Connection='upgrade')
            self.wfile.write(self.rfile.readline().upper()); self.close_connection = True
        elif path.startswith('/private') and not is_known: self.reply(b'', 401, WWW_Authenticate='Basic')
        else: super().do_GET()
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get('Content-Length', 0)))
        while self.headers.get('Transfer-Encoding') and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size); self.rfile.readline()
        if self.headers.get('Transfer-Encoding'): self.rfile.readline()
        if self.path.startswith(('/git/', '/npm/')): return self.serve_members(body)
        self.reply(hashlib.sha256(body).hexdigest().encode())

class SecureWeb(Web):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain('host.pem', 'host.key')
    def setup(self):
        self.request = self.tls.wrap_socket(self.request, server_side=True)
        super().setup()

def copy(source, sink):
    while data := source.recv(65536): sink.sendall(data)
    sink.shutdown(socket.SHUT_WR)

class Echo(socketserver.BaseRequestHandler):
    def handle(self): copy(self.request, self.request)

class Counter(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b'ready\n')
        count = len(self.rfile.read())
        note('counted', count)
        self.wfile.write(b'%d\n' % count)

class Proxy(Web):
    def do_GET(self):
        note('proxied', self.path, self.headers.get('Proxy-Authorization'))
        self.reply(b'from the proxy')
    def do_CONNECT(self):
        note('tunnel', self.path, self.headers.get('Proxy-Authorization'))
        if self.path.startswith('other.test'): return self.reply(b'', 403)
        host = socket.create_connection(('127.0.0.1', ports.get(self.path, int(self.path.split(':')[1]))))
        self.head(); self.close_connection = True
        threading.Thread(target=copy, args=(self.request, host), daemon=True).start()
        copy(host, self.request)

class Server(socketserver.ThreadingTCPServer):
    request_queue_size, daemon_threads = 2048, True
    def handle_error(self, *_): pass

for handler in Web, SecureWeb, Echo, Counter, Proxy:
    server = Server(('127.0.0.1', 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    if handler is SecureWeb: ports = dict.fromkeys(('registry.npmjs.org:443', 'github.com:443'), server.server_address[1])
    print(server.server_address[1])
sys.stdin.read()
)py";

}  // namespace

Servers::Servers(Box& box) : authority(box.other + "/ca.pem"), box_(box) {
  box.launch.environment["API_KEY"] = real_token;
  box.set_up(cat("cd ../other", make_certificates, "cp ca.pem ../project"));
  process_.emplace(Strings{"sh", "-c", "cd ../other; exec " + python(server_code)}, box.launch);
  for (std::string* port : {&http, &https, &echo, &counter, &proxy}) *port = process_->await("\n");
  policy("");
  box.warm_up();
}

void Servers::policy(std::string_view toml) const {
  box_.policy(
      cat("[network]\nhosts = {'api.test' = '127.0.0.1', 'other.test' = '127.0.0.1', "
          "'a.b.api.test' = '127.0.0.1', 'registry.npmjs.org' = '127.0.0.1', 'github.com' = '127.0.0.1'}\n",
          toml));
}

std::string Servers::url(std::string_view scheme, std::string_view path, std::string_view host) const {
  return cat(scheme, "://", host, ':', scheme == "https" ? https : http, path);
}

std::vector<Record> net_events(const Box& box) { return events_of_type(box, "net"); }

std::vector<Record> events_of_type(const Box& box, std::string_view type) {
  std::vector<Record> events = Record(box.sbx({"audit", "show", "last", "--json"}).out).items("events");
  std::erase_if(events, [type](const Record& event) { return event["type"] != type; });
  return events;
}

std::string free_port() {
  const Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), raw, size) != 0 || ::getsockname(socket.get(), raw, &size) != 0)
    throw system_error("find a free port", errno);
  return cat(ntohs(address.sin_port));
}

}  // namespace sbx::test
