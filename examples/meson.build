chat = ['chat-server/client.c', 'chat-server/message.c', 'chat-server/rooms.c']

examples = []
foreach name, sources : {
    'by-hand': ['by-hand.c'],
    'chat-server': chat + 'chat-server/main.c',
    'chat-server-test': chat + 'chat-server/test.c',
    'echo-server': ['echo-server.c'],
    'find-a-race': ['find-a-race.c'],
    'kv-server': [
        'kv-server/blob.c',
        'kv-server/commands.c',
        'kv-server/inline.c',
        'kv-server/main.c',
        'kv-server/outbox.c',
        'kv-server/reply.c',
        'kv-server/request.c',
        'kv-server/set.c',
        'kv-server/store.c',
        'kv-server/topics.c',
    ],
    'linecount': ['linecount.c'],
    'pipeline': ['pipeline.c'],
    'tcp-proxy': ['tcp-proxy.c'],
}
    examples += executable(name, sources, dependencies: [weft_dep, dependency('threads')])
endforeach

# Each of these is built if its library is installed.
foreach name, example : {
    'download': ['libcurl', 'download/main.c', 'download/transfers.c'],
    'in-libuv': ['libuv', 'in-libuv.c'],
    'tls-server': ['openssl', 'tls-server/main.c', 'tls-server/tls.c'],
}
    library = dependency(example[0], required: false)
    if library.found()
        examples += executable(name, example[1], example.get(2, []), dependencies: [weft_dep, library])
    endif
endforeach
