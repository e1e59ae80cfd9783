// <metal_stdlib> on the simulator's core. It offers a part of what Metal's offers, and nothing else.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

template <class To, class From> inline To as_type(From x) { return __builtin_bit_cast(To, x); }

namespace metal {

enum class mem_flags { mem_none, mem_device, mem_threadgroup };
enum memory_order { memory_order_relaxed };

// Without the flag it would not order what threads share, so it is no barrier here.
inline void simulator_threadgroup_barrier(mem_flags flags, int site) {
  if (flags == mem_flags::mem_threadgroup) simulator_barrier(site);
}

template <class T> inline T simulator_simd_shuffle_down(T value, ushort distance, int site) {
  static_assert(sizeof(T) <= 4 && !__is_same(T, bool), "Metal shuffles neither bool nor 64 bits");
  return simulator_shuffled_down(value, distance, site);
}

// One thread runs at a time, so every update is atomic.
#define ATOMIC(T)                                                                \
  struct atomic_##T { T value; };                                                \
  inline T atomic_fetch_add_explicit(atomic_##T* to, T x, memory_order) {        \
    T old = to->value;                                                           \
    to->value += x;                                                              \
    return old;                                                                  \
  }
ATOMIC(int) ATOMIC(uint) ATOMIC(float)

// The deleted templates keep other types from being converted.
#define UNARY(name)                                               \
  inline float name(float x) { return __builtin_##name##f(x); }   \
  template <class T> T name(T) = delete;
#define BINARY(name)                                                            \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); }     \
  template <class A, class B> A name(A, B) = delete;
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) BINARY(copysign)
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

namespace precise {
UNARY(sqrt) UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(log10)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(fmod) BINARY(pow) BINARY(atan2)
}  // namespace precise
}  // namespace metal

#undef ATOMIC
#undef UNARY
#undef BINARY

#define threadgroup_barrier(flags) simulator_threadgroup_barrier(flags, __LINE__)
#define simd_shuffle_down(value, distance) simulator_simd_shuffle_down(value, distance, __LINE__)

// The host has one address space. `rules.rs` checks these words and the attributes.
#define kernel __attribute__((noinline))
#define device
#define constant const
#define threadgroup SIMULATOR_SHARED
