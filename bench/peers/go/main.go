// The workloads of docs/benchmarks.md on goroutines, with the command line of weft-bench.
//
// Go has no join handle. A WaitGroup over a slice of results is its fastest ordinary join. It has
// no foreign thread and no blocking pool either, so it sits out spawn_remote and blocking.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	batch      = 1000
	yielders   = 200
	fanOut     = 10
	contenders = 8
	capacity   = 1024
	exUsage    = 64
)

func churn(seed uint64, steps int) uint64 {
	x := seed + 1
	for i := 0; i < steps; i++ {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x & 0xffff
}

func total(values []uint64) (sum uint64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func inBatches(size, perBatch uint64, task func(uint64) uint64) (sum uint64) {
	results := make([]uint64, perBatch)
	var group sync.WaitGroup
	for first := uint64(0); first < size; first += perBatch {
		if size-first < perBatch {
			results = results[:size-first]
		}
		group.Add(len(results))
		for i := range results {
			result, argument := &results[i], first+uint64(i)
			go func() {
				*result = task(argument)
				group.Done()
			}()
		}
		group.Wait()
		sum += total(results)
	}
	return sum
}

func link(i, size, sum uint64, root chan<- uint64) {
	if i+1 >= size {
		root <- sum + i
	} else {
		go link(i+1, size, sum+i, root)
	}
}

func chain(size uint64) uint64 {
	root := make(chan uint64, 1)
	go link(0, size, 0, root)
	return <-root
}

func yielder(times uint64) uint64 {
	for i := uint64(0); i < times; i++ {
		runtime.Gosched()
	}
	return times
}

func skynet(first, leaves uint64) uint64 {
	if leaves == 1 {
		return first
	}
	var results [fanOut]uint64
	var group sync.WaitGroup
	group.Add(fanOut)
	share := leaves / fanOut
	for i := range results {
		result, start := &results[i], first+uint64(i)*share
		go func() {
			*result = skynet(start, share)
			group.Done()
		}()
	}
	group.Wait()
	return total(results[:])
}

func pingpong(size uint64) (sum uint64) {
	ping, pong := make(chan uint64, 1), make(chan uint64, 1)
	go func() {
		for value := range ping {
			pong <- value
		}
	}()
	for i := uint64(0); i < size; i++ {
		ping <- i
		sum += <-pong
	}
	close(ping)
	return sum
}

func mpsc(size uint64) (sum uint64) {
	channel := make(chan uint64, capacity)
	for first := uint64(0); first < contenders; first++ {
		go func(first uint64) {
			for i := first; i < size; i += contenders {
				channel <- i
			}
		}(first)
	}
	for i := uint64(0); i < size; i++ {
		sum += <-channel
	}
	return sum
}

func mutex(size uint64) (counter uint64) {
	var lock sync.Mutex
	inBatches(contenders, contenders, func(task uint64) uint64 {
		for left := (size + task) / contenders; left > 0; left-- {
			lock.Lock()
			counter++
			lock.Unlock()
		}
		return 0
	})
	return counter
}

var workloads = map[string]func(size uint64) uint64{
	"spawn": func(size uint64) uint64 {
		return inBatches(size, batch, func(i uint64) uint64 { return i })
	},
	"crunch": func(size uint64) uint64 {
		return inBatches(size, batch, func(i uint64) uint64 { return churn(i, 2000) })
	},
	"burst": func(size uint64) uint64 {
		return inBatches(2*size, 2, func(i uint64) uint64 { return churn(i, 50000) })
	},
	"chain":    chain,
	"pingpong": pingpong,
	"mpsc":     mpsc,
	"mutex":    mutex,
	"timeout":  timeout,
	"nap":      nap,
	"sleepers": sleepers,
	"echo":     echo,
	"serve":    serve,
	"proxy":    proxy,
	"yield": func(size uint64) uint64 {
		return inBatches(yielders, yielders, func(i uint64) uint64 { return yielder((size + i) / yielders) })
	},
	"skynet": func(size uint64) uint64 { return skynet(0, size) },
}

func main() {
	if len(os.Args) != 4 || workloads[os.Args[1]] == nil {
		os.Exit(exUsage)
	}
	workers, workersError := strconv.Atoi(os.Args[2])
	size, sizeError := strconv.ParseUint(os.Args[3], 10, 64)
	if workersError != nil || sizeError != nil {
		os.Exit(exUsage)
	}
	runtime.GOMAXPROCS(workers)

	result := make(chan uint64)
	start := time.Now()
	go func() { result <- workloads[os.Args[1]](size) }()
	check := <-result
	fmt.Printf("seconds=%.9f check=%d\n", time.Since(start).Seconds(), check)
}
