package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"
)

// serve prints its port, and serves until its standard input ends. Go cannot reserve a processor; the nearest is to
// hand tagged requests to a worker that is locked to a thread.
func serve(dedicated bool) {
	runtime.GOMAXPROCS(serviceProcs)
	jobs := make(chan chan struct{}, 1024)
	go func() {
		runtime.LockOSThread()
		for done := range jobs {
			compute(100 * time.Microsecond)
			close(done)
		}
	}()

	http.HandleFunc("GET /report", func(out http.ResponseWriter, _ *http.Request) {
		compute(5 * time.Millisecond)
		io.WriteString(out, "ok")
	})
	http.HandleFunc("GET /check", func(out http.ResponseWriter, in *http.Request) {
		if dedicated && in.Header.Get("X-Tag") == "risk-level:high" {
			done := make(chan struct{})
			jobs <- done
			<-done
		} else {
			compute(100 * time.Microsecond)
		}
		io.WriteString(out, "ok")
	})

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go http.Serve(listener, nil)
	io.Copy(io.Discard, os.Stdin)
}
