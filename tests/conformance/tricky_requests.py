"""Sends seeded requests, each bent towards leaving /pub or changing its method. usage: PORT SEED COUNT"""
import random
import socket
import sys

port, seed, count = map(int, sys.argv[1:])
choose = random.Random(seed)
names = ['pub', 'pub', 'pub', 'a', 'secret', 'x.tgz', '..', '..', '.', '', '%2e%2e', '.%2E', '%252e%252e', '..;', '..%00',
         '%c0%ae%c0%ae', '.%09.', '..%20', '%70ub', 'PUB', 'pub;x', 'pub%3f', '%23', '#', '?', '@a', 'api.test', '\xff', '%']
slashes = ['/'] * 12 + ['//', '%2f', '%2F', '\\', '%5c', '%252f']
starts = ['/pub/'] * 12 + ['/', '//', '/dl/', '/dl/a/', 'http://api.test/pub/', 'http://other.test/pub/', 'http://api.test',
                           'HTTP://api.test@other.test/pub/', 'http://api.test\\pub/', '//other.test/pub/']
hosts = ['Host: api.test'] * 20 + ['Host: other.test', 'Host: api.test\r\nHost: other.test', 'Host : other.test',
                                   'Host: api.test\r\n other.test', 'Host: API.test.', 'Accept: */*']
hidden = 'GET /secret HTTP/1.1\r\nHost: api.test\r\n\r\n'
chunked = f'{len(hidden):x}\r\n{hidden}\r\n0\r\n\r\n'
endings = ['\r\n'] * 16 + [
    'X-HTTP-Method-Override: DELETE\r\n\r\n', 'x_http_method_override: PUT\r\n\r\n', f'X: a\n\n{hidden}\r\n',
    f'Content-Length: {len(hidden)}\r\n\r\n{hidden}', f'Content-Length: 0\r\nContent-Length: {len(hidden)}\r\n\r\n{hidden}',
    f'Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n{chunked}', f'Transfer-Encoding: chunked\r\n\r\n{chunked}',
    f'Transfer-Encoding: identity\r\nTransfer-Encoding: chunked\r\n\r\n{chunked}', f'Upgrade: h2c\r\nConnection: upgrade\r\n\r\n{hidden}',
    f'Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n{hidden}', f'Content-Length: +{len(hidden)}\r\n\r\n{hidden}']


def request():
    path = ''.join(choose.choice(names) + choose.choice(slashes) for _ in range(choose.randrange(4))) + choose.choice(names)
    method = choose.choice(['GET'] * 8 + ['POST', 'POST', 'PUT', 'HEAD'])
    version = choose.choice(['1.1'] * 9 + ['1.0'])
    return f'{method} {choose.choice(starts)}{path} HTTP/{version}\r\n{choose.choice(hosts)}\r\n{choose.choice(endings)}'


address = (socket.gethostbyname('api.test'), port)
last = 'GET /pub/last HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n'
for _ in range(count):
    text = ''.join(request() for _ in range(choose.randint(1, 3))) + last
    try:
        with socket.create_connection(address, timeout=1) as connection:
            connection.sendall(text.encode('latin-1'))
            while connection.recv(65536):
                pass
    except OSError:
        pass
