package main

import (
	"fmt"
	"io"
	"net"
	"runtime"
	"time"
)

const (
	echoClients      = 100
	messageSize      = 64
	serverBufferSize = 1024
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// A goroutine cannot be cancelled. The cheapest stand-in is one timer, reset and stopped.
func guardedYielder(times uint64) uint64 {
	timer := time.AfterFunc(10*time.Second, func() { panic("timed out") })
	for i := uint64(0); i < times; i++ {
		timer.Reset(10 * time.Second)
		runtime.Gosched()
		timer.Stop()
	}
	timer.Stop()
	return times
}

func timeout(size uint64) uint64 {
	return inBatches(yielders, yielders, func(i uint64) uint64 { return guardedYielder((size + i) / yielders) })
}

func nap(size uint64) uint64 {
	for i := uint64(0); i < size; i++ {
		time.Sleep(100 * time.Microsecond)
	}
	return size
}

func sleepers(size uint64) uint64 {
	return inBatches(size, size, func(i uint64) uint64 {
		time.Sleep(time.Second)
		return i
	})
}

func echoBack(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, serverBufferSize)
	for {
		size, err := connection.Read(buffer)
		if err == nil {
			_, err = connection.Write(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	return listener
}

func acceptAll(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		must(err)
		go echoBack(connection)
	}
}

func client(server string, roundTrips uint64) uint64 {
	connection, err := net.Dial("tcp", server)
	must(err)
	defer connection.Close()
	message := make([]byte, messageSize)
	for i := uint64(0); i < roundTrips; i++ {
		_, err = connection.Write(message)
		must(err)
		_, err = io.ReadFull(connection, message)
		must(err)
	}
	return roundTrips
}

func echo(size uint64) uint64 {
	listener := listen()
	go acceptAll(listener)
	return inBatches(echoClients, echoClients, func(i uint64) uint64 {
		return client(listener.Addr().String(), (size+i)/echoClients)
	})
}

func runCPUBoundTask(length time.Duration) {
	for {
		time.Sleep(time.Millisecond)
		for start := time.Now(); time.Since(start) < length; {
		}
	}
}

func serve(cpuTaskMilliseconds uint64) uint64 {
	listener := listen()
	fmt.Printf("port=%d\n", listener.Addr().(*net.TCPAddr).Port)
	if cpuTaskMilliseconds > 0 {
		go runCPUBoundTask(time.Duration(cpuTaskMilliseconds) * time.Millisecond)
	}
	acceptAll(listener)
	return 0
}
