library_sources += files(
    'address.c',
    'connect.c',
    'connect_host.c',
    'datagram.c',
    'dns.c',
    'listener.c',
    'socket.c',
    'system_resolver.c',
)
