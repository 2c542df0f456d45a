// Package affinity pins a thread to a CPU.
package affinity

import (
	"log"
	"slices"
	"syscall"
	"unsafe"
)

type cpuMask [16]uint64

// affinity reads or sets the calling thread's mask.
func affinity(call uintptr, mask *cpuMask) {
	if _, _, errno := syscall.RawSyscall(call, 0, unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask))); errno != 0 {
		log.Fatal("cannot pin the job: ", errno)
	}
}

// PinToFirstAllowedCPU pins the calling thread, to which the goroutine must be locked.
func PinToFirstAllowedCPU() {
	var allowed, first cpuMask
	affinity(syscall.SYS_SCHED_GETAFFINITY, &allowed)
	i := slices.IndexFunc(allowed[:], func(bits uint64) bool { return bits != 0 })
	first[i] = allowed[i] & -allowed[i]
	affinity(syscall.SYS_SCHED_SETAFFINITY, &first)
}
