package main

import (
	"fmt"
	"io"
	"net"
)

// Between two TCP connections, io.Copy splices.
func pass(from, to net.Conn, done chan<- struct{}) {
	io.Copy(to, from)
	to.(*net.TCPConn).CloseWrite()
	done <- struct{}{}
}

func relay(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	must(err)
	defer server.Close()
	done := make(chan struct{})
	go pass(client, server, done)
	go pass(server, client, done)
	<-done
	<-done
}

func proxy(upstreamPort uint64) uint64 {
	listener := listen()
	fmt.Printf("port=%d\n", listener.Addr().(*net.TCPAddr).Port)
	for {
		client, err := listener.Accept()
		must(err)
		go relay(client, fmt.Sprintf("127.0.0.1:%d", upstreamPort))
	}
}
