# Rewrites the worker's PTX to say how many registers each function must preserve for its caller. By default that is about
# half of them, and saving those for 512 threads overflows the L1 cache, so that every return waits for memory. Here each
# level of ops/job.h preserves more than the one above, which can keep its own values in the difference.
#
# CUDA has "#pragma nv_abi" for this, but nvcc 13.0 drops it from each function whose arguments it simplifies, which is
# nearly all. The directives need PTX 9 and sm_80. The second counts the convergence barriers that a function may spoil.
/^\.version/ { able = $2 >= 9 }
/^\.target sm_75/ { sub(/sm_75/, "sm_80") }
/^\.func .*_INTERNAL_/ {
    in_head = able
    registers = /B5outer/ ? 2 : /B5inner/ ? 56 : /B4rare/ ? 88 : 26
    barriers = /B5outer/ ? 8 : /B5inner/ ? 4 : /B4rare/ ? 2 : 5
}
in_head && /^[{;]/ {
    print ".abi_preserve " registers "\n.abi_preserve_control " barriers
    in_head = 0
}
{ print }
