/* An optimised port: float32 sums, vectors, threads. cc -O3 -ffast-math -fopenmp */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npy.h"
#include <float.h>
#include <omp.h>
typedef float V __attribute__((vector_size(64), aligned(4)));
#define NEW(T, n) ((T *)allocate((n), sizeof(T)))
static size_t count_values(Array a) {
    size_t n = 1;
    for (int i = 0; i < a.axes; i++) n *= a.shape[i];
    return n;
}
static float *floats(Array a) {
    size_t n = count_values(a); float *f = NEW(float, n);
    for (size_t i = 0; i < n; i++) f[i] = a.values[i];
    return f;
}
static inline int clamp(int x, int n) { return x < 0 ? 0 : x >= n ? n - 1 : x; }

static int run_dense_sift(const char *in, const char *out) {
    Array image = read_array(in, "image");
    int step, b; char window[16];
    read_argument(in, "step", 1, "%d", &step);
    read_argument(in, "bin_size", 1, "%d", &b);
    read_argument(in, "window", 1, "%15s", window);
    float *src = floats(image), *g = src;
    double start = seconds_now();
    int H = image.shape[0], W = image.shape[1], T = 2 * b - 1;
    int R = H > 3 * b ? (H - 1 - 3 * b) / step + 1 : 0, C = W > 3 * b ? (W - 1 - 3 * b) / step + 1 : 0;
    Array res = new_array(3, R, C, 128);
    if (R && C) {
        if (image.axes == 3) {
            g = NEW(float, (size_t)H * W);
            for (size_t i = 0; i < (size_t)H * W; i++) g[i] = .299f * src[3*i] + .587f * src[3*i+1] + .114f * src[3*i+2];
        }
        float *w = NEW(float, 4 * T), *hp = NEW(float, (size_t)H * C * 32);
        for (int i = 0; i < 4; i++) {
            double e[T], mean = 0;
            for (int t = 0; t < T; t++) { double z = (i - 1.5) * b + t - b + 1; mean += e[t] = exp(-z * z / (8. * b * b)); }
            for (int t = 0; t < T; t++) w[i*T+t] = (1 - abs(t - b + 1) / (double)b) * (strcmp(window, "flat") ? e[t] : mean / T);
        }
#pragma omp parallel if ((size_t)H * W > 20000)
        {
            float *gx = NEW(float, W), *m = NEW(float, W), *p = NEW(float, W), *row = NEW(float, 8 * W);
#pragma omp for
            for (int y = 0; y < H; y++) {
                const float *c = g + (size_t)y * W, *u = y ? c - W : c, *d = y < H - 1 ? c + W : c;
                float s = y && y < H - 1 ? .5f : 1;
                for (int x = 1; x < W - 1; x++) gx[x] = .5f * (c[x+1] - c[x-1]);
                gx[0] = c[1] - c[0]; gx[W-1] = c[W-1] - c[W-2];
#pragma omp simd
                for (int x = 0; x < W; x++) {
                    float gy = s * (d[x] - u[x]);
                    m[x] = sqrtf(gx[x] * gx[x] + gy * gy);
                    p[x] = atan2f(gy, m[x] > 0 ? gx[x] : 1) * (float)(4 / M_PI);
                }
                memset(row, 0, 32 * (size_t)W);
                for (int x = 0; x < W; x++) {
                    float f = floorf(p[x]), r = p[x] - f; int o = (int)f;
                    row[8*x + (o & 7)] = m[x] * (1 - r); row[8*x + ((o + 1) & 7)] = m[x] * r;
                }
                for (int n = 0; n < C; n++) for (int j = 0; j < 4; j++) {
                    float a[8] = {0};
                    for (int t = 0; t < T; t++) {
                        const float *q = row + 8 * clamp(n * step + j * b + t - b + 1, W);
#pragma omp simd
                        for (int o = 0; o < 8; o++) a[o] += w[j*T+t] * q[o];
                    }
                    memcpy(hp + ((size_t)y * C + n) * 32 + 8 * j, a, 32);
                }
            }
#pragma omp for collapse(2)
            for (int r = 0; r < R; r++) for (int n = 0; n < C; n++) {
                float a[128] = {0}, s = 0;
                for (int i = 0; i < 4; i++) for (int t = 0; t < T; t++) {
                    const float *q = hp + ((size_t)clamp(r * step + i * b + t - b + 1, H) * C + n) * 32;
#pragma omp simd
                    for (int o = 0; o < 32; o++) a[32*i+o] += w[i*T+t] * q[o];
                }
                for (int o = 0; o < 128; o++) s += a[o] * a[o];
                if (s <= 0) continue;
                float k = 1 / sqrtf(s); s = 0;
                for (int o = 0; o < 128; o++) { a[o] = fminf(a[o] * k, .2f); s += a[o] * a[o]; }
                k = 1 / sqrtf(s);
                for (int o = 0; o < 128; o++) res.values[((size_t)r * C + n) * 128 + o] = a[o] * k;
            }
            free(gx); free(m); free(p); free(row);
        }
    }
    write_seconds(out, seconds_now() - start);
    write_array(out, "result", res);
    return 0;
}

__attribute__((noinline)) static float direct(const float *a, const float *b, int d) {
    float s = 0;
    for (int t = 0; t < d; t++) s += (a[t] - b[t]) * (a[t] - b[t]);
    return s;
}
static inline void insert(float *best, int *at, int v, float s, int j) {
    if (!(s < best[v-1])) return;
    int q = v - 1;
    for (; q && s < best[q-1]; q--) { best[q] = best[q-1]; at[q] = at[q-1]; }
    best[q] = s; at[q] = j;
}
/* The v nearest of c to each x: a 6x32 expanded-form kernel, then a direct recheck of close calls. */
static void nearest(const float *x, int n, const float *c, int k, int d, int v, int *idx, float *d2) {
    int K = (k + 31) / 32 * 32; float *pk = NEW(float, (size_t)K * d), *cn = NEW(float, K), top = 0;
    for (int j = 0; j < k; j++) {
        for (int t = 0; t < d; t++) { float z = c[(size_t)j*d+t]; pk[((size_t)(j/32) * d + t) * 32 + j % 32] = z; cn[j] += z * z; }
        top = fmaxf(top, cn[j]);
    }
#pragma omp parallel if ((double)n * K * d > 2e6)
    {
        float *S = NEW(float, 6 * (size_t)K);
#pragma omp for schedule(dynamic, 16)
        for (int i = 0; i < n; i += 6) {
            const float *r[6];
            for (int q = 0; q < 6; q++) r[q] = x + (size_t)clamp(i + q, n) * d;
            for (int j = 0; j < K; j += 32) {
                V a[6][2] = {0}; const V *p = (const V *)(pk + (size_t)j * d);
                for (int t = 0; t < d; t++) for (int q = 0; q < 6; q++) { a[q][0] += r[q][t] * p[2*t]; a[q][1] += r[q][t] * p[2*t+1]; }
                for (int q = 0; q < 6; q++) for (int h = 0; h < 2; h++) *(V *)(S + (size_t)q*K + j + 16*h) = *(V *)(cn + j + 16*h) - 2 * a[q][h];
            }
            for (int q = 0; q < 6 && i + q < n; q++) {
                float *s = S + (size_t)q * K, *best = d2 + (size_t)(i + q) * v, xn = 0; int *at = idx + (size_t)(i + q) * v;
                for (int t = 0; t < d; t++) xn += r[q][t] * r[q][t];
                for (int t = 0; t < v; t++) best[t] = FLT_MAX;
                for (int j = 0; j < k; j++) insert(best, at, v, s[j], j);
                float limit = best[v-1] + 2 * (d + 4) * FLT_EPSILON * (xn + top);
                for (int t = 0; t < v; t++) best[t] = FLT_MAX;
                for (int j = 0; j < k; j++) if (s[j] <= limit) insert(best, at, v, direct(r[q], c + (size_t)j * d, d), j);
            }
        }
        free(S);
    }
    free(pk); free(cn);
}

static int run_lloyd(const char *in, const char *out) {
    Array P = read_array(in, "points"), I = read_array(in, "initial_centers");
    int max_iter; read_argument(in, "max_iter", 1, "%d", &max_iter);
    float *x = floats(P), *c = floats(I);
    double start = seconds_now();
    int n = P.shape[0], d = P.shape[1], k = I.shape[0];
    if (n < k) fail("fewer points than centres", "lloyd");
    int *l = NEW(int, n), *old = NEW(int, n), *count = NEW(int, k); float *d2 = NEW(float, n), *sum = NEW(float, (size_t)k * d);
    nearest(x, n, c, k, d, 1, l, d2);
    for (int it = 0; it < max_iter; it++) {
        memset(count, 0, k * sizeof(int)); memset(sum, 0, (size_t)k * d * 4);
        for (int i = 0; i < n; i++) count[l[i]]++;
        for (int j = 0; j < k; j++) if (!count[j]) {
            int far = -1;
            for (int i = 0; i < n; i++) if (count[l[i]] > 1 && (far < 0 || d2[i] > d2[far])) far = i;
            count[l[far]]--; l[far] = j; count[j] = 1;
        }
        for (int i = 0; i < n; i++) for (int t = 0; t < d; t++) sum[(size_t)l[i]*d+t] += x[(size_t)i*d+t];
        for (int j = 0; j < k; j++) for (int t = 0; t < d; t++) c[(size_t)j*d+t] = sum[(size_t)j*d+t] / count[j];
        memcpy(old, l, n * sizeof(int));
        nearest(x, n, c, k, d, 1, l, d2);
        if (!memcmp(old, l, n * sizeof(int))) break;
    }
    Array oc = new_array(2, k, d, 1), ol = new_array(1, n, 1, 1), oi = new_array(0, 1, 1, 1);
    float inertia = 0;
    for (int i = 0; i < n; i++) { inertia += d2[i]; ol.values[i] = l[i]; }
    for (size_t i = 0; i < (size_t)k * d; i++) oc.values[i] = c[i];
    oi.values[0] = inertia;
    write_seconds(out, seconds_now() - start);
    write_array(out, "centers", oc); write_array(out, "labels", ol); write_array(out, "inertia", oi);
    return 0;
}

static int run_kernel_codebook(const char *in, const char *out) {
    Array D = read_array(in, "descriptors"), Wd = read_array(in, "words");
    int v; double sigma = 0;
    read_argument(in, "votes", 1, "%d", &v); read_argument(in, "sigma", 0, "%lf", &sigma);
    float *x = floats(D), *c = floats(Wd);
    double start = seconds_now();
    int k = Wd.shape[0], d = Wd.shape[1], n = count_values(D) / d;
    int *idx = NEW(int, (size_t)n * v); float *d2 = NEW(float, (size_t)n * v), *h = NEW(float, k), *w = NEW(float, v), s = 0;
    nearest(x, n, c, k, d, v, idx, d2);
    for (int i = 0; i < n; i++) {
        float *q = d2 + (size_t)i * v, total = 0;
        for (int t = 0; t < v; t++)
            total += w[t] = q[t] == q[0] ? 1 : sigma ? expf((q[0] - q[t]) / (2 * sigma * sigma)) : q[0] == 0 ? 0 : expf(1 / sqrt(q[t]) - 1 / sqrt(q[0]));
        for (int t = 0; t < v; t++) h[idx[(size_t)i*v+t]] += w[t] / total;
    }
    Array res = new_array(1, k, 1, 1);
    for (int j = 0; j < k; j++) s += h[j] * h[j];
    if (s > 0) for (int j = 0; j < k; j++) res.values[j] = h[j] / sqrtf(s);
    write_seconds(out, seconds_now() - start);
    write_array(out, "result", res);
    return 0;
}


int main(int argc, char **argv) {
    if (argc != 4) fail("usage", "port ALGORITHM IN OUT");
    if (strcmp(argv[1], "dense_sift") == 0) return run_dense_sift(argv[2], argv[3]);
    if (strcmp(argv[1], "lloyd") == 0) return run_lloyd(argv[2], argv[3]);
    if (strcmp(argv[1], "kernel_codebook") == 0) return run_kernel_codebook(argv[2], argv[3]);
    return 3; /* not ported */
}
