R"rows(
== Abs Neg Relu Sigmoid Tanh Erf Exp Sin Cos Sinh Cosh Asinh Atan Sign Softplus Softsign Mish Expm1 Identity
Op(T[*])
== HardSwish Ceil Floor
Op(T[*]~-4:4)
// Every trial has ties, since a profile cannot exclude the values of an input.
== Round
Op(fed T[*]{-2.5,-1.5,-0.5,0.5,1.5,2.5,0.25,-1.75,3})
== Sqrt Log Log1p Reciprocal
Op(T[*]~0.5:4)
== Acos Asin Atanh Tan
Op(T[*]~-0.9:0.9)
== Acosh
Op(T[*]~1.25:4)
== Elu Celu Selu LeakyRelu ThresholdedRelu Swish
Op(T[*])
Op<alpha=0.5>([1,4,6,8])
== HardSigmoid
Op(T[*]~-4:4)
Op<alpha=0.16666667,beta=0.5>([1,4,6,8]~-4:4)
Op<alpha=0.5,beta=0.25>([1,4,6,8]~-4:4)
// Below zero it is small enough to show an approximation, whose error a quantizer behind it would magnify.
== Gelu
Op(T[*]~-4:0.125)
Op<approximate="tanh">([*])
== Shrink
Op<bias=1.0,lambd=1.0>(T[*])
== PRelu
Op(T[1,4,6,8], const T[4,1,1])
Op([1,4,6,8], [1]{0.25})
Op([1,8], const [8])
Op([1,4,8], const [4,1])
Op([1,4,6,8], const [1,4,1,1])
Op([1,4,6,8], const [8])
Op([1,6,8], const [8])
Op([1,6,8], const [1,1,8])
Op([1,4,6,8], const [1,1,1,8])
Op([1,4,6,8], const [4,6,8])
Op([1,2,4,6,8], const [8])
== Clip
Op(T[*], T{0}, T{1})
Op([1,4,6,8], -0.5)
Op([1,4,6,8], _, 0.5)
== IsNaN IsInf
Op(fed T[1,1,2,3]{1,nan,inf,-inf,0,-2})
== IsInf
Op<detect_negative=0>(fed [1,1,2,3]{1,nan,inf,-inf,0,-2})

== Add Sub Mul Div Max Min
Op(T[*], T[*]~0.5:2)
Op([1,4,6,8], 0.75)
Op(0.75, [1,4,6,8]~0.5:2)
Op([1,4,6,8], const [1,4,1,1]~0.5:2)
Op([1,4,6,8], const [4,1,1]~0.5:2)
Op([1,4,6,8], const [8]~0.5:2)
Op([1,6,8], const [8]~0.5:2)
Op(const [8], [1,6,8]~0.5:2)
Op([1,6,8], const [1,6,8]~0.5:2)
Op([1,4,6,8], [1,4,1,1]~0.5:2)
Op([1,4,6,8], [1,1,6,8]~0.5:2)
Op([1,4,6,8], [1,1,1,8]~0.5:2)
Op([1,6,8], [1,6,1]~0.5:2)
Op([1,1,6,1], [1,1,1,8]~0.5:2)
Op([1,4,6,8], [6,8]~0.5:2)
Op(int64[1,8]~-9..9, 4)
== Max Min
Op([1,4,6,8], [1,4,6,8], [1,4,6,8])
== Sum Mean
Op(T[*], T[*])
Op([1,4,6,8], [1,4,6,8], [1,4,6,8])
Op([1,4,6,8], [1,4,1,1])
== Pow
Op(T[*], T{2})
Op([1,4,6,8], 3.0)
Op([1,4,6,8], 4.0)
Op([1,4,6,8]~0.5:2, -0.5)
Op([1,4,6,8]~0.5:2, [1,4,6,8])
Op(2.0, [1,4,6,8])
Op([1,4,6,8], 2)
== Mod
Op(int64[*]~0..20, 3)
Op(int32[1,8]~0..20, int32{3})
Op(int64[1,16]~-9..9, 4)
Op<fmod=1>(T[1,4,6,8], T[1,4,6,8]~0.5:2)
== Equal Less Greater LessOrEqual GreaterOrEqual
Op(T[*]~-2..2, T[*]~-2..2)
Op([1,4,6,8]~-2..2, -1.0)
Op(-1.0, [1,4,6,8]~-2..2)
Op([1,1,1,8]~-2..2, [1,1,6,1]~-2..2)
Op([1,1,6,1]~-2..2, [1,1,1,8]~-2..2)
Op(int64[1,8]~0..2, 1)
== Equal
Op(bool[1,8], const bool[1,8])
== Not
Op(bool[*])
== And Or Xor
Op(bool[*], bool[*])
Op(bool[1,1,6,1], bool[1,1,1,8])
Op(bool[1,4,6,8], const bool[1,4,6,8])
Op(const bool[1,1,6,8], bool[1,1,1,8])
== Where
Op(bool[*], T[*], T[*])
Op(bool[1,4,6,8], 0.0, [1,4,6,8])
Op(bool[1,1,6,8], 0.0, -9.0)
Op(bool[1,1,1,8], [1,4,6,8], -9.0)
Op(const bool[1,1,6,8], [1,4,6,8], -9.0)
== BitwiseAnd BitwiseOr BitwiseXor
Op(T[1,8]~0..20, T[1,8]~0..20)
== BitwiseNot
Op(T[1,8]~0..20)
== BitShift
Op<direction="LEFT">(T[1,8]~0..9, T[1,8]~0..3)
== BitShift 11
Op<direction="RIGHT">(uint8[1,8]~0..99, uint8[1,8]~0..3)
// The inner Cast is under test. tract cannot return the int64 of a Cast or a Shape, only compute with it.
== Cast
Op<to=1>(T[*]~0..9)
Op<to=1>(Op<to=$T>(fed [1,4,2,3]{0,0.5,1.5,2,3.25,9,1}))
Op<to=9>(int64[1,8]~0..2)
Op<to=1>(Op<to=7>(bool[1,8]))
Op<to=6>(int64[1,8]~-9..9)
Op<to=1>(Op<to=7>(int32[1,8]~-9..9))
Op<to=1>(Op<to=7>(int64[1,8]~-9..9))
Op<to=1>(uint8[1,4,6,8]~0..255)
== CastLike
Op(T[1,8]~0..9, [1,8])
== BitCast
Op<to=6>([1,8])

== ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp
Op(T[*]~-1:1, {-1})
Op([1,4,6,8], {1})
Op<keepdims=0>([1,4,6,8], {1})
Op([1,2,2,3], {2,3})
Op([1,2,2,3])
== ReduceSum ReduceMean ReduceMax ReduceL2
Op([1,4,6,8], {1,2})
Op<keepdims=0>([1,4,6,8], {2,3})
Op<keepdims=0>([1,6,8], {-1})
Op<noop_with_empty_axes=1>([1,4,6,8], int64[0]{})
== ReduceLogSum
Op(T[*]~0.5:2, {-1})
Op<keepdims=0>([1,4,6,8]~0.5:2, {1})
== ArgMax ArgMin
Op<axis=-1>(T[*])
Op<axis=1>([1,4,6,8])
Op<axis=3>([1,4,6,8])
Op<axis=1,keepdims=0>([1,4,6,8])
Op<axis=-1,select_last_index=1>([1,4,6,8]~0..2)
== CumSum CumProd
Op(T[*]~-1:1, -1)
Op([1,4,6,8], 1)
Op<exclusive=1>([1,4,6,8], 1)
Op<reverse=1>([1,4,6,8], 1)
== Softmax LogSoftmax Hardmax
Op<axis=-1>(T[*])
Op<axis=1>([1,4,6,8])
Op<axis=2>([1,4,6,8])
Op<axis=3>([1,4,6,8])
Op<axis=1>([1,6,8])
Op<axis=1>([1,8])
== TopK
Op:2(T[1,8]~-8:8, {3})
Op:2([1,6,8], {3})
Op:2([1,4,6,8], {3})
Op:2<axis=1>([1,8], {3})
Op:2<axis=1>([1,6,8], {3})
Op:2<largest=0>([1,8], {3})
Op:2<sorted=0>([1,8], {1})

== MatMul
Op(T[1,6,8], const T[8,4])
Op([6,8], const [8,4])
Op([1,4,6,8], const [8,4])
Op([6,8], [8,4])
Op([1,6,8], [1,8,4])
Op([1,4,6,8], [1,4,8,6])
Op([4,6,8], [4,8,6])
Op([1,4,6,8], [1,1,8,6])
Op([1,2,4,6,8], [1,2,4,8,6])
Op(const [4,6], [1,6,8])
Op([1,6,8], const [8])
Op([1,5,4,3], const [1,5,3,6])
Op([4,5,1,3], const [1,5,3,6])
// A convolution tells a converter which axis is the batch.
Op(Conv<kernel_shape=[1]>([1,4,8], const [4,4,1]), [8,3])
Op(Conv<kernel_shape=[1,1]>([1,4,6,8], const [4,4,1,1]), [8,3])
== Gemm
Op<transB=1>(T[1,8], const T[4,8], const T[4])
Op([6,8], const [8,4], const [4])
Op([6,8], const [8,4])
Op<transA=1>([8,6], const [8,4], const [4])
Op<transA=1>([10,2], const [10,3], const [3])
Op<transA=1,transB=1>([10,2], const [3,10], const [3])
Op<alpha=0.5>([6,8], const [8,4], const [4])
Op<beta=0.5>([6,8], const [8,4], const [4])
Op([6,8], const [8,4], const [6,4])
Op([6,8], const [8,4], [6,1])
== Einsum
Op<equation="bij,bjk->bik">(T[1,6,8], T[1,8,4])
Op<equation="bhid,bhjd->bhij">([1,4,6,8], [1,4,5,8])
Op<equation="bchw,bkc->bkhw">([1,4,6,8], [1,5,4])
Op<equation="bij,jk->bik">([1,6,8], const [8,4])
Op<equation="...ij,...jk->...ik">([1,6,8], [1,8,4])
Op<equation="i,j->ij">([6], [8])
== Det
Op(T[1,3,3])
== DFT
Op(T[1,8,1], _, 1)
Op<inverse=1>([1,8,2], _, 1)
Op<onesided=1>([1,8,1], _, 1)
== STFT
Op(T[1,32,1], 4, const T[8]~0:1)
== HannWindow HammingWindow BlackmanWindow
Op(fed 8)
== HammingWindow 17
Op(fed 9)
== MelWeightMatrix
Op(fed 4, 16, 8192, 0.0, 4096.0)

// Random numbers, with so little spread that they can be compared.
== RandomNormal
Add([1,8], Op<shape=[1,8],mean=3.0,scale=0.00001>())
== RandomUniform
Add([1,8], Op<shape=[1,8],low=3.0,high=3.00001>())
== RandomNormalLike
Op<mean=3.0,scale=0.00001>(T[1,8])
== RandomUniformLike
Op<low=3.0,high=3.00001>(T[1,8])
== Bernoulli
Op(T[1,8]~0..1)
== Multinomial
Op(fed [1,3]{-50,50,-50})
)rows"
