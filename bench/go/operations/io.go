package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

var (
	loopback = net.IPv4(127, 0, 0, 1)
	oneByte  = []byte("x")
)

func readByte(from io.Reader, buffer []byte) bool { return must(from.Read(buffer)) == 1 }
func writeByte(to io.Writer) bool                 { return must(to.Write(oneByte)) == 1 }

func echoBytes(n int, nearOut io.Writer, nearIn io.Reader, farOut io.Writer, farIn io.Reader) int {
	nearBuffer, farBuffer := make([]byte, 64), make([]byte, 64)
	return repeatBeside(n, func() { readByte(farIn, farBuffer); writeByte(farOut) }, func() bool {
		return writeByte(nearOut) && readByte(nearIn, nearBuffer)
	})
}

type tcpPair struct{ near, far *net.TCPConn }

func listen() *net.TCPListener { return must(net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})) }

func connect(listener *net.TCPListener) tcpPair {
	return tcpPair{must(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))), must(listener.AcceptTCP())}
}

func newPair() tcpPair {
	listener := listen()
	defer listener.Close()
	return connect(listener)
}

func (p tcpPair) close() {
	p.far.Close()
	p.near.Close()
}

// A connection takes no context, so the context's end closes it.
func tcpRoundTrip(ctx context.Context, n int) int {
	ends := newPair()
	defer ends.close()
	defer context.AfterFunc(ctx, ends.close)()
	return echoBytes(n, ends.near, ends.near, ends.far, ends.far)
}

func tcpConnect(n int) int {
	listener := listen()
	defer listener.Close()
	return repeat(n, func() bool {
		ends := connect(listener)
		defer ends.close()
		return ends.far.SetLinger(0) == nil
	})
}

func tcpDeadline(n int) int {
	ends := newPair()
	defer ends.close()
	return repeat(n, func() bool { return ends.near.SetReadDeadline(time.Now().Add(distant)) == nil })
}

func tcpVectored(n int) int {
	ends, buffer := newPair(), make([]byte, 64)
	defer ends.close()
	return repeat(n, func() bool {
		parts := net.Buffers{oneByte, oneByte}
		return must(parts.WriteTo(ends.near)) == 2 && must(ends.far.Read(buffer)) == 2
	})
}

func unixRoundTrip(n int) int {
	var ends [2]net.Conn
	for i, descriptor := range must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)) {
		file := os.NewFile(uintptr(descriptor), "socket")
		ends[i] = must(net.FileConn(file))
		file.Close()
		defer ends[i].Close()
	}
	return echoBytes(n, ends[0], ends[0], ends[1], ends[1])
}

func udpToSelf(n int) int {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: loopback}))
	defer socket.Close()
	self, buffer := socket.LocalAddr().(*net.UDPAddr).AddrPort(), make([]byte, 64)
	return repeat(n, func() bool { return must(socket.WriteToUDPAddrPort(oneByte, self)) == 1 && readByte(socket, buffer) })
}

func pipeRoundTrip(n int) int {
	var readers, writers [2]*os.File
	for i := range readers {
		var err error
		readers[i], writers[i], err = os.Pipe()
		command.Must(err)
		defer readers[i].Close()
		defer writers[i].Close()
	}
	return echoBytes(n, writers[0], readers[1], writers[1], readers[0])
}

type endlessLines struct{}

func (endlessLines) Read(buffer []byte) (int, error) {
	count := len(buffer) / 32 * 32
	clear(buffer)
	for end := 31; end < count; end += 32 {
		buffer[end] = '\n'
	}
	return count, nil
}

func readLines(n int) int {
	lines := bufio.NewScanner(endlessLines{})
	return repeat(n, func() bool { return lines.Scan() && len(lines.Bytes()) == 31 })
}

func openOwnProgram() *os.File { return must(os.Open("/proc/self/exe")) }

func readCached(n int) int {
	program, buffer := openOwnProgram(), make([]byte, 4096)
	defer program.Close()
	return repeat(n, func() bool { return must(program.ReadAt(buffer, 0)) == len(buffer) })
}

func writeCached(n int) int {
	scratch, block := must(os.CreateTemp("", "operations")), make([]byte, 4096)
	defer scratch.Close()
	command.Must(os.Remove(scratch.Name()))
	return repeat(n, func() bool { return must(scratch.WriteAt(block, 0)) == len(block) })
}

func signalSelf(n int) int {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	return repeat(n, func() bool { return syscall.Kill(os.Getpid(), syscall.SIGUSR1) == nil && <-signals != nil })
}

// The child inherits the standard descriptors, as weft's does.
func runChild(n int) int {
	return repeat(n, func() bool {
		child := exec.Command("true")
		child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
		return child.Run() == nil
	})
}

var ioOperations = []operation{
	{"tcp/round-trip", func(n int) int { return tcpRoundTrip(context.Background(), n) }, 1},
	{"tcp/context", withContext(tcpRoundTrip), 1},
	{"tcp/connect", tcpConnect, 1},
	{"tcp/set-deadline", tcpDeadline, 1},
	{"tcp/write_vectored", tcpVectored, 1},
	{"unix/round-trip", unixRoundTrip, 1},
	{"udp/write-read", udpToSelf, 1},
	{"pipe/round-trip", pipeRoundTrip, 1},
	{"wait_readable", pipeRoundTrip, 1},
	{"read_line", readLines, 1},
	{"file/open", func(n int) int { return repeat(n, func() bool { return openOwnProgram().Close() == nil }) }, 1},
	{"file/read_at", readCached, 1},
	{"file/write_at", writeCached, 1},
	{"signal", signalSelf, 1},
	{"process", runChild, 1},
}
