// Float32 functions without branches or calls, so that their loops vectorize. Each polynomial is a minimax fit on its range.
// A part starts with a line that names it and the parts that it needs.

// part: base
#define INLINE static inline __attribute__((always_inline))
#define VECTOR(name) INLINE float vector_##name##f(float x)
#define FMA __builtin_fmaf
#define AS_FLOAT(value) ((union { int from; float to; }){value}).to
#define AS_INT(value) ((union { float from; int to; }){value}).to
// part: exp base
INLINE float exponential(float x) {
  x = x < -104.0f ? -104.0f : x;
  x = x > 89.0f ? 89.0f : x;
  // Adding this leaves a whole number in the last bits.
  float shifted = FMA(x, 1.44269504f, 12582912.0f), n = shifted - 12582912.0f;
  float r = FMA(n, -1.42860677e-6f, FMA(n, -0.693145752f, x));
  float p = FMA(FMA(FMA(FMA(0.00139505579f, r, 0.00836892892f), r, 0.041666206f), r, 0.166665182f), r, 0.5f);
  // In two steps, because 2 to the n may itself be out of range.
  int power = AS_INT(shifted) - 0x4b400000, half = power >> 1;
  return (FMA(p, r * r, r) + 1.0f) * AS_FLOAT((unsigned)(half + 127) << 23) * AS_FLOAT((unsigned)(power - half + 127) << 23);
}
VECTOR(exp) { return exponential(x); }
// part: log base
VECTOR(log) {
  int is_tiny = x < 1.17549435e-38f, bits = AS_INT(is_tiny ? x * 8388608.0f : x);
  // The rest lies between the roots of a half and of two.
  int power = (int)((unsigned)bits - 0x3f3504f3) >> 23;
  float f = AS_FLOAT((unsigned)bits - ((unsigned)power << 23)) - 1.0f, n = (float)power - (is_tiny ? 23.0f : 0.0f);
  float p = FMA(FMA(FMA(FMA(-0.078615576f, f, 0.128837958f), f, -0.131290242f), f, 0.141809121f), f, -0.166245013f);
  p = FMA(FMA(FMA(FMA(p, f, 0.200022966f), f, -0.250008106f), f, 0.333333164f), f, -0.5f);
  float y = FMA(n, 0.693145752f, FMA(p, f * f, n * 1.42860677e-6f) + f);
  y = x < __builtin_inff() ? y : x;
  y = x == 0.0f ? -__builtin_inff() : y;
  return x < 0.0f ? __builtin_nanf("") : y;
}
// part: tanh exp
VECTOR(tanh) {
  float a = __builtin_fabsf(x), s = a * a;
  float p = FMA(FMA(FMA(FMA(-0.00571703678f, s, 0.0206505787f), s, -0.0537434965f), s, 0.133314908f), s, -0.333332837f);
  float near = FMA(p * s, a, a), far = 1.0f - 2.0f / (exponential(2.0f * a) + 1.0f);
  return __builtin_copysignf(a < 0.625f ? near : far, x);
}
// part: erf exp
VECTOR(erf) {
  float a = __builtin_fabsf(x), s = a * a, t = (a > 4.0f ? 4.0f : a) - 1.0f;
  float p = FMA(FMA(FMA(FMA(7.8891193e-05f, s, -0.000802084105f), s, 0.00518953521f), s, -0.0268544443f), s, 0.112836003f);
  float q = FMA(FMA(FMA(FMA(0.0001855749f, t, -0.00182616641f), t, 0.00989089627f), t, -0.0415006913f), t, -0.84311831f);
  float near = FMA(FMA(FMA(p, s, -0.37612626f), s, 0.128379166f), a, a);
  float far = 1.0f - exponential(FMA(FMA(q, t, -2.6389668f), t, -1.84960556f));
  return __builtin_copysignf(a < 1.0f ? near : far, x);
}
// part: wave base
INLINE double fraction(double turns) { return turns - __builtin_rint(turns); }
// Each piece of 1 / 2 pi has 29 bits, so its product with a float is exact, and whole turns drop out at any size.
INLINE double turns_of(double x) {
  double t = fraction(x * 0x1.45f306dp-3) + fraction(x * 0x1.9391054p-32);
  t = fraction(t) + fraction(x * 0x1.4fe13abp-61);
  t = fraction(t) + fraction(x * 0x1.d1f534dp-90);
  t = fraction(t) + fraction(x * 0x1.b81b6c5p-119);
  return fraction(fraction(t) + x * 0x1.5993c439041fep-150);
}
// For at most a quarter of a turn.
INLINE float wave(double turns) {
  float r = (float)(turns * 6.283185307179586), s = r * r;
  float p = FMA(FMA(FMA(2.60893239e-06f, s, -0.000198111127f), s, 0.0083330879f), s, -0.166666612f);
  float y = FMA(p * s, r, r);
  return __builtin_fabsf(y) > 1.0f ? __builtin_copysignf(1.0f, y) : y;
}
// part: sin wave
VECTOR(sin) {
  double t = turns_of(x), folded = __builtin_copysign(0.5, t) - t;
  float y = wave(__builtin_fabs(t) > 0.25 ? folded : t);
  return x == 0.0f ? x : y;
}
// part: cos wave
VECTOR(cos) { return wave(0.25 - __builtin_fabs(turns_of(x))); }
