R"rows(
// The operators of com.microsoft that other runtimes have, or that some releases of ONNX Runtime lack on a CPU.
== com.microsoft.Gelu
Op(T[1,6,8]~-4:0.125)
== com.microsoft.FastGelu com.microsoft.QuickGelu
Op(T[1,6,8])
== com.microsoft.BiasGelu
Op(T[1,6,8], const T[8])
== com.microsoft.FusedMatMul
Op<alpha=0.5,transB=1>(T[1,6,8], T[1,4,8])
== com.microsoft.SkipLayerNormalization
Op(T[1,6,8], T[1,6,8], const T[8], const T[8])

== com.microsoft.MatMulNBits
Op<K=64,N=8,bits=4,block_size=32>(T[1,6,64], const uint8[8,2,16]~0..255, const T[8,2]~0.01:0.1)
Op<K=64,N=8,bits=4,block_size=32>([1,6,64], const uint8[8,2,16]~0..255, const [8,2]~0.01:0.1, const uint8[8,1]~0..255)
Op<K=64,N=8,bits=4,block_size=32>([1,6,64], const uint8[8,2,16]~0..255, const [8,2]~0.01:0.1, const [8,2]~0:15)
Op<K=64,N=8,bits=4,block_size=32>([1,6,64], const uint8[8,2,16]~0..255, const [8,2]~0.01:0.1, _, const int32[64]~0..1)
Op<K=64,N=8,bits=4,block_size=32>([1,6,64], const uint8[8,2,16]~0..255, const [8,2]~0.01:0.1, _, _, const [8])
Op<K=64,N=8,bits=8,block_size=32>([1,6,64], const uint8[8,2,32]~0..255, const [8,2]~0.01:0.1)
Op<K=64,N=8,bits=2,block_size=32>([1,6,64], const uint8[8,2,8]~0..255, const [8,2]~0.01:0.1)
== com.microsoft.MatMulBnb4
Op<K=32,N=8,block_size=64,quant_type=1>(T[1,6,32], const uint8[128]~0..255, const T[4]~0.5:1)
== com.microsoft.GatherBlockQuantized
Op<block_size=16>(const uint8[8,16]~0..255, int64[1,6]~0..7, const [8,2]~0.1:1)
Op<block_size=16>(const uint4[8,32]~0..15, int64[1,6]~0..7, const [8,2]~0.1:1)
Op<block_size=16>(const int4[8,32]~-8..7, int64[1,6]~0..7, const [8,2]~0.1:1)

== com.microsoft.RotaryEmbedding
Op(T[1,6,16], int64[1,6]~0..7, const T[8,4], const T[8,4])
== com.microsoft.MRotaryEmbedding
Op<mrope_section=[2,1,1],num_heads=2>(T[1,6,16], int64[3,1,6]~0..7, const T[8,4], const T[8,4])
== com.microsoft.GatedAdd
Op(T[1,6,8], T[1,6,8], T[1,6,1])
== com.microsoft.GatedRMSNorm
Op(T[1,6,8], const T[4], T[1,6,8])
== com.microsoft.LinearAttentionGate
Op(T[1,6,8], const [8], const [8])
== com.microsoft.LinearAttention
Op:2<q_num_heads=2,kv_num_heads=2,update_rule="linear">(T[1,6,8], T[1,6,8], T[1,6,8])
== com.microsoft.CausalConvWithState
Op:2(T[1,4,8], const T[4,1,3])
== com.microsoft.MoE
Op<k=2>(T[1,6,8], T[6,4], const T[4,16,8], _, const T[4,8,16])
== com.microsoft.QMoE
Op<k=2>(T[1,6,32], T[6,4], const uint8[4,32,16]~0..255, const T[4,32]~0.01:0.1, _, const uint8[4,32,16]~0..255, const T[4,32]~0.01:0.1)

== com.microsoft.BiasAdd
Op([1,6,8], const [8], [1,6,8])
== com.microsoft.BiasSplitGelu
Op([1,6,8], const [8])
== com.microsoft.GemmFastGelu
Op([1,6,8], const [8,4], const [4])
== com.microsoft.GroupNorm
Op<groups=2,activation=1>([1,6,8,4], const [4], const [4])
== com.microsoft.SkipGroupNorm
Op<groups=2,activation=1>([1,6,8,4], const [4], const [4], [1,6,8,4])
== com.microsoft.NhwcConv
Op<kernel_shape=[3,3]>([1,6,8,4], const [6,3,3,4])
== com.microsoft.RelativePositionBias
Op<max_distance=16>([8,2], 6, 6)
)rows"
