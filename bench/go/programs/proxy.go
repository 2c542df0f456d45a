package main

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	proxyClients          = 40
	requestsPerConnection = 100
	requestSize           = 512
)

// A server runs a goroutine for each connection.
type server struct {
	listener *net.TCPListener
	running  sync.WaitGroup
}

func newServer(handle func(*net.TCPConn)) *server {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	command.Must(err)
	s := &server{listener: listener}
	s.running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	return s
}

func (s *server) stop() {
	s.listener.Close()
	s.running.Wait()
}

func (s *server) dial() (*net.TCPConn, error) {
	return net.DialTCP("tcp", nil, s.listener.Addr().(*net.TCPAddr))
}

func forward(to, from *net.TCPConn) {
	io.Copy(to, from)
	to.CloseWrite()
}

func relay(client *net.TCPConn, backEnd *server) {
	upstream, err := backEnd.dial()
	if err != nil {
		return
	}
	defer upstream.Close()
	var sending sync.WaitGroup
	sending.Go(func() { forward(upstream, client) })
	forward(client, upstream)
	sending.Wait()
}

// converse makes requests first to last on one connection, and returns how many came back unchanged.
func converse(front *server, first, last int) int {
	conn, err := front.dial()
	command.Must(err)
	defer conn.Close()
	var request, reply [requestSize]byte
	echoed := 0
	for i := first; i < last; i++ {
		for k := range request {
			request[k] = byte(i)
		}
		_, err = conn.Write(request[:])
		command.Must(err)
		_, err = io.ReadFull(conn, reply[:])
		command.Must(err)
		if reply == request {
			echoed++
		}
	}
	return echoed
}

func proxy(n int) (float64, error) {
	start := time.Now()
	backEnd := newServer(func(conn *net.TCPConn) { forward(conn, conn) })
	front := newServer(func(conn *net.TCPConn) { relay(conn, backEnd) })
	var echoed atomic.Int64
	var working sync.WaitGroup
	for client := range proxyClients {
		first, last := client*(n/proxyClients), (client+1)*(n/proxyClients)
		working.Go(func() {
			for i := first; i < last; i += requestsPerConnection {
				echoed.Add(int64(converse(front, i, min(i+requestsPerConnection, last))))
			}
		})
	}
	working.Wait()
	front.stop()
	backEnd.stop()
	return harness.Milliseconds(time.Since(start)), harness.Check(int(echoed.Load()), n)
}
