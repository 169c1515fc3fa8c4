R"rows(
== Conv
Op<kernel_shape=[3,3],pads=[1,1,1,1]>(T[1,4,6,8], const T[6,4,3,3], const T[6])
Op<kernel_shape=[1,1]>([1,4,6,8], const [6,4,1,1])
Op([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],strides=[2,2],dilations=[1,1]>([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],dilations=[2,2]>([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],pads=[0,0,1,1]>([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],group=2>([1,4,6,8], const [6,2,3,3])
Op<kernel_shape=[3,3],group=4>([1,4,6,8], const [4,1,3,3])
Op<kernel_shape=[3,3],strides=[2,2],auto_pad="SAME_UPPER">([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],strides=[2,2],auto_pad="SAME_LOWER">([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3,3],auto_pad="VALID">([1,4,6,8], const [6,4,3,3])
Op<kernel_shape=[3],pads=[1,1]>([1,4,8], const [6,4,3], const [6])
Op<kernel_shape=[3,3,3]>([1,2,4,6,8], const [4,2,3,3,3])
== ConvTranspose
Op<kernel_shape=[2,2],strides=[2,2]>(T[1,4,6,8], const T[4,6,2,2], const T[6])
Op<kernel_shape=[3,3],strides=[2,2],pads=[1,1,1,1],output_padding=[0,0],dilations=[1,1]>([1,4,6,8], const [4,6,3,3])
Op<kernel_shape=[3,3],strides=[2,2],pads=[1,1,1,1],output_padding=[1,1]>([1,4,6,8], const [4,6,3,3])
Op<kernel_shape=[2,2],dilations=[2,2]>([1,4,6,8], const [4,6,2,2])
Op<kernel_shape=[2,2],group=2>([1,4,6,8], const [4,3,2,2])
Op<kernel_shape=[2,2],group=4>([1,4,6,8], const [4,1,2,2])
Op<kernel_shape=[3,3],strides=[2,2],auto_pad="SAME_UPPER">([1,4,6,8], const [4,6,3,3])
Op<kernel_shape=[3,3],strides=[2,2],output_shape=[12,16]>([1,4,6,8], const [4,6,3,3])
Op<kernel_shape=[2],strides=[2]>([1,4,8], const [4,6,2])
Op<kernel_shape=[2,2,2]>([1,2,4,6,8], const [2,4,2,2,2])
== DeformConv
Op<kernel_shape=[2,2]>(T[1,2,4,4], const T[2,2,2,2], T[1,8,3,3]~-0.5:0.5)
== MaxPool AveragePool LpPool
Op<kernel_shape=[2,2],strides=[2,2]>(T[1,4,6,8])
Op<kernel_shape=[3,3],strides=[1,1],pads=[1,1,1,1]>([1,4,6,8])
Op<kernel_shape=[3,3],strides=[2,2],pads=[0,0,0,0]>([1,4,6,8])
Op<kernel_shape=[5,5],strides=[1,1],pads=[2,2,2,2]>([1,4,6,8])
Op<kernel_shape=[3,3],strides=[1,1],pads=[0,0,1,1]>([1,4,6,8])
Op<kernel_shape=[3,3],strides=[2,2],ceil_mode=1>([1,4,6,8])
Op<kernel_shape=[2,2],strides=[1,1],dilations=[1,1]>([1,4,6,8])
Op<kernel_shape=[2,2],strides=[1,1],dilations=[2,2]>([1,4,6,8])
Op<kernel_shape=[3,3],strides=[2,2],auto_pad="SAME_UPPER">([1,4,6,8])
Op<kernel_shape=[3,3],strides=[2,2],auto_pad="SAME_LOWER">([1,4,6,8])
Op<kernel_shape=[3,3],strides=[1,1],auto_pad="VALID">([1,4,6,8])
Op<kernel_shape=[2],strides=[2]>([1,4,8])
Op<kernel_shape=[2,2,2],strides=[2,2,2]>([1,2,4,6,8])
Op<kernel_shape=[2,2]>([1,4,6,8])
== MaxPool
Op:2<kernel_shape=[2,2],strides=[2,2]>([1,4,6,8])
== AveragePool
Op<kernel_shape=[3,3],strides=[1,1],pads=[1,1,1,1],count_include_pad=1>([1,4,6,8])
Op<kernel_shape=[3,3],strides=[2,2],pads=[1,1,1,1],ceil_mode=1,count_include_pad=1>([1,4,6,8])
== GlobalAveragePool GlobalMaxPool GlobalLpPool
Op(T[1,4,6,8])
Op([1,4,8])
Op([1,2,4,6,8])
== MaxUnpool
Op<kernel_shape=[2,2],strides=[2,2]>(T[1,1,2,2], fed int64[1,1,2,2]{5,2,8,15})
== Col2Im
Op(T[1,8,9], {4,4}, {2,2})

== BatchNormalization
Op(T[1,4,6,8], const T[4], const T[4], const T[4], const T[4]~0.5:2)
Op<epsilon=0.5>([1,4,6,8], const [4], const [4], const [4], const [4]~0.5:2)
Op([1,4], const [4], const [4], const [4], const [4]~0.5:2)
Op([1,4,8], const [4], const [4], const [4], const [4]~0.5:2)
Op([1,4,2,6,8], const [4], const [4], const [4], const [4]~0.5:2)
== InstanceNormalization
Op(T[1,4,6,8], const T[4], const T[4])
Op<epsilon=0.5>([1,4,6,8], const [4], const [4])
Op([1,4,8], const [4], const [4])
Op([1,4,2,6,8], const [4], const [4])
== LayerNormalization
Op<axis=-1,epsilon=0.00001>(T[*], const T[8], const T[8])
Op<axis=-1,epsilon=0.00001>([1,6,8], const [8])
Op<axis=-1,epsilon=0.5>([1,6,8], const [8], const [8])
Op<axis=2,epsilon=0.00001>([1,6,8], const [8], const [8])
Op<axis=2,epsilon=0.00001>([1,4,6,8], const [6,8], const [6,8])
Op:3<axis=-1,epsilon=0.00001>([1,6,8], const [8], const [8])
Op<axis=-1>([1,6,8], const [8], const [8])
Op<epsilon=0.00001>([1,6,8], const [8], const [8])
== RMSNormalization
Op(T[*], const T[8])
== GroupNormalization
Op<num_groups=2>(T[1,4,6,8], const T[4], const T[4])
Op<num_groups=4>([1,4,6,8], const [4], const [4])
== GroupNormalization 18
Op<num_groups=2>([1,4,6,8], const [2], const [2])
== LpNormalization
Op(T[*])
Op<p=1>([1,4,6,8])
Op<axis=1>([1,4,6,8])
Op<axis=1>([1,8])
== MeanVarianceNormalization
Op(T[1,4,6,8])
== MeanVarianceNormalization 13
Op([1,4,6,8])
== LRN
Op<size=3,alpha=0.5>(T[1,4,6,8])
== Dropout
Op(T[1,4,6,8])
Op([1,4,6,8], 0.5, bool{0})
== NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss
Op(T[4,6], int64[4]~0..5)
== Attention
Op(T[1,2,6,8], T[1,2,6,8], T[1,2,6,8])
Op([1,2,6,8], [1,2,6,8], [1,2,6,8], [1,1,6,6])
Op([1,2,6,8], [1,2,6,8], [1,2,6,8], fed bool[1,1,6,6]{1,0,1,1,0})
Op<is_causal=1>([1,2,6,8], [1,2,6,8], [1,2,6,8])
Op<scale=0.125>([1,2,6,8], [1,2,6,8], [1,2,6,8])
Op<softcap=1.0>([1,2,6,8], [1,2,6,8], [1,2,6,8])
Op<q_num_heads=2,kv_num_heads=2>([1,6,8], [1,6,8], [1,6,8])
Op:3([1,2,1,8], [1,2,1,8], [1,2,1,8], _, [1,2,5,8], [1,2,5,8])
== RotaryEmbedding
Op(T[1,2,6,8], const T[10,4], const T[10,4], int64[1,6]~0..9)
Op<interleaved=1>([1,2,6,8], const [10,4], const [10,4], int64[1,6]~0..9)
Op([1,2,6,8], [1,6,4], [1,6,4])

// Some converters know these only with the nodes by which exporters remove the axis of the directions.
== LSTM
Squeeze(Op<hidden_size=4>(T[5,1,3], const T[1,16,3], const T[1,16,4]~-1:1, const T[1,32]), {1})
Op:3<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32], _, const [1,1,4], const [1,1,4])
Op:3<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32], _, [1,1,4], [1,1,4])
Reshape(Transpose<perm=[0,2,1,3]>(Op<hidden_size=4,direction="bidirectional">([5,1,3], const [2,16,3], const [2,16,4]~-1:1, const [2,32])), {0,0,-1})
Squeeze(Op<hidden_size=4,direction="reverse">([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32]), {1})
Op<hidden_size=4,layout=1>([2,5,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32])
Squeeze(Op<hidden_size=4,clip=0.5>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32]), {1})
Squeeze(Op<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1), {1})
Squeeze(Op<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32], int32[1]{3}), {1})
Squeeze(Op<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32], _, _, _, const [1,12]), {1})
Op:2<hidden_size=4>([5,1,3], const [1,16,3], const [1,16,4]~-1:1, const [1,32])
== GRU
Squeeze(Op<hidden_size=4,linear_before_reset=1>(T[5,1,3], const T[1,12,3], const T[1,12,4]~-1:1, const T[1,24]), {1})
Squeeze(Op<hidden_size=4>([5,1,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24]), {1})
Squeeze(Op<hidden_size=4,linear_before_reset=1>([5,1,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24], _, const [1,1,4]), {1})
Op:2<hidden_size=4,linear_before_reset=1>([5,1,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24], _, const [1,1,4])
Reshape(Transpose<perm=[0,2,1,3]>(Op<hidden_size=4,linear_before_reset=1,direction="bidirectional">([5,1,3], const [2,12,3], const [2,12,4]~-1:1, const [2,24])), {0,0,-1})
Reshape(Transpose<perm=[0,2,1,3]>(Op<hidden_size=4,linear_before_reset=1,direction="bidirectional">([5,1,3], const [2,12,3], const [2,12,4]~-1:1, const [2,24], _, const [2,1,4])), {0,0,-1})
Squeeze(Op<hidden_size=4,linear_before_reset=1,direction="reverse">([5,1,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24]), {1})
Op<hidden_size=4,linear_before_reset=1,layout=1>([2,5,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24])
Squeeze(Op<hidden_size=4,linear_before_reset=1>([5,1,3], const [1,12,3], const [1,12,4]~-1:1, const [1,24], int32[1]{3}), {1})
== RNN
Squeeze(Op<hidden_size=4>(T[5,1,3], const T[1,4,3], const T[1,4,4]~-1:1, const T[1,8]), {1})
Op:2<hidden_size=4>([5,1,3], const [1,4,3], const [1,4,4]~-1:1, const [1,8], _, const [1,1,4])
Reshape(Transpose<perm=[0,2,1,3]>(Op<hidden_size=4,direction="bidirectional">([5,1,3], const [2,4,3], const [2,4,4]~-1:1, const [2,8])), {0,0,-1})
Op<hidden_size=4,layout=1>([2,5,3], const [1,4,3], const [1,4,4]~-1:1, const [1,8])
Op:2<hidden_size=4>([5,1,3], const [1,4,3], const [1,4,4]~-1:1, const [1,8])

== Resize
Op<mode="nearest",coordinate_transformation_mode="asymmetric",nearest_mode="floor">(T[1,4,6,8], _, [4]{1,1,2,2})
Op<mode="nearest",coordinate_transformation_mode="asymmetric",nearest_mode="floor">([1,4,6,8], _, _, {1,4,12,16})
Op<mode="nearest",coordinate_transformation_mode="asymmetric",nearest_mode="floor">([1,4,8], _, [3]{1,1,2})
Op<mode="nearest",coordinate_transformation_mode="asymmetric",nearest_mode="floor">([1,2,2,3,4], _, [5]{1,1,2,2,2})
Op<mode="nearest",coordinate_transformation_mode="asymmetric",nearest_mode="ceil">([1,4,6,8], _, [4]{1,1,2,2})
Op<mode="nearest">([1,4,6,8], _, [4]{1,1,2,2})
Op<mode="nearest",nearest_mode="round_prefer_ceil">([1,4,6,8], _, [4]{1,1,2,2})
Op<mode="linear",coordinate_transformation_mode="half_pixel">([1,4,6,8], _, [4]{1,1,2,2})
Op<mode="linear",coordinate_transformation_mode="half_pixel",nearest_mode="floor">([1,4,6,8], _, _, {1,4,9,5})
Op<mode="linear",coordinate_transformation_mode="pytorch_half_pixel">([1,4,6,8], _, _, {1,4,12,16})
Op<mode="linear",coordinate_transformation_mode="align_corners">([1,4,6,8], _, _, {1,4,12,16})
Op<mode="linear",coordinate_transformation_mode="asymmetric">([1,4,6,8], _, _, {1,4,12,16})
Op<mode="linear",coordinate_transformation_mode="half_pixel_symmetric">([1,4,6,8], _, [4]{1,1,1.3,1.3})
Op<mode="linear",coordinate_transformation_mode="half_pixel",antialias=1>([1,4,6,8], _, _, {1,4,3,4})
Op<mode="linear",coordinate_transformation_mode="half_pixel",axes=[2,3]>([1,4,6,8], _, _, {12,16})
Op<mode="cubic",coordinate_transformation_mode="half_pixel">([1,4,6,8], _, _, {1,4,12,16})
== Upsample 9
Op(T[1,4,6,8], [4]{1,1,2,2})
Op<mode="linear">([1,4,6,8], [4]{1,1,2,2})
== GridSample
Op(T[1,4,6,8], T[1,3,5,2]~-1.2:1.2)
Op<align_corners=1>([1,4,6,8], [1,3,5,2]~-1.2:1.2)
Op<mode="nearest">([1,4,6,8], [1,3,5,2]~-0.93:0.97)
Op<mode="cubic">([1,4,6,8], [1,3,5,2]~-1.2:1.2)
Op<padding_mode="border">([1,4,6,8], [1,3,5,2]~-1.2:1.2)
Op<padding_mode="reflection">([1,4,6,8], [1,3,5,2]~-1.2:1.2)
Op([1,2,4,6,8], [1,2,3,5,3]~-1.2:1.2)
== AffineGrid
Op(T[1,2,3], {1,4,6,8})
== RoiAlign
Op<output_height=2,output_width=2,sampling_ratio=2>(T[1,4,6,8], fed T[2,4]{1,1,5,4,0,2,6,5}, {0,0})
Op<output_height=2,output_width=2,sampling_ratio=2,coordinate_transformation_mode="output_half_pixel">([1,4,6,8], fed [2,4]{1,1,5,4,0,2,6,5}, {0,0})
== MaxRoiPool
Op<pooled_shape=[2,2]>(T[1,4,6,8], fed T[1,5]{0,1,1,5,4})
== NonMaxSuppression
Op(fed [1,3,4]{0,0,2,2,0,0,2,2.25,4,4,6,6}, fed [1,1,3]{0.5,0.75,0.25}, {3}, [1]{0.5}, [1]{0.125})
Op<center_point_box=1>(fed [1,3,4]{1,1,2,2,1,1,2,2.25,5,5,2,2}, fed [1,1,3]{0.5,0.75,0.25}, {3}, [1]{0.5}, [1]{0.125})

// Some runtimes know quantization only as a pair of nodes. Whole inputs and odd scales avoid ties in rounding.
== QuantizeLinear DequantizeLinear
DequantizeLinear(QuantizeLinear([1,4,6,8]~-9..9, 3.0, int8{0}), 3.0, int8{0})
DequantizeLinear(QuantizeLinear([1,4,6,8]~-9..9, 3.0, int8{5}), 3.0, int8{5})
DequantizeLinear(QuantizeLinear([1,4,6,8]~0..600, 3.0, int8{-128}), 3.0, int8{-128})
DequantizeLinear(QuantizeLinear([1,10]~-9..9, 3.0, int8{2}), 3.0, int8{2})
DequantizeLinear(QuantizeLinear([1,4,6,8]~-9..9, 3.0, uint8{128}), 3.0, uint8{128})
DequantizeLinear(QuantizeLinear([1,4,6,8]~-9..9, 3.0, int16{0}), 3.0, int16{0})
DequantizeLinear(QuantizeLinear([1,4,6,8]~-9..9, 3.0, uint16{128}), 3.0, uint16{128})
DequantizeLinear(QuantizeLinear([1,2,6,8]~-9..9, [2]{3,5}, int8[2]{0,0}), [2]{3,5}, int8[2]{0,0})
== DequantizeLinear
Op(uint8[1,6,8]~0..255, 0.5, uint8{128})
Add([4,8], Op<axis=0>(const int8[4,8]~-99..99, const [4]~0.01:0.1, int8[4]{0,0,0,0}))
Add([1,8], Op(const int32[8]~-99..99, 0.125))
Add([4,32], Op<block_size=16>(const int4[4,32]~-8..7, const [4,2]~0.1:1))
Add([4,32], Op<block_size=16>(const uint4[4,32]~0..15, const [4,2]~0.1:1))
== DynamicQuantizeLinear
Op:3(fed [1,2,4]{-64,-3.25,0,1.75,20.25,100,191,7})
== MatMulInteger
Op(uint8[1,6,8]~0..255, const int8[8,4]~-63..63, fed uint8{120}, int8{0})
Op(uint8[1,6,8]~0..255, const uint8[8,4]~0..127, fed uint8{120}, uint8{60})
Op(int8[1,6,8]~-63..63, const int8[8,4]~-63..63)
== ConvInteger
Op<kernel_shape=[3,3]>(uint8[1,4,6,8]~0..255, const uint8[6,4,3,3]~0..127, fed uint8{120}, uint8{60})
Op<kernel_shape=[3,3]>(uint8[1,4,6,8]~0..255, const int8[6,4,3,3]~-63..63, fed uint8{120}, int8{0})
== QLinearConv
Op<kernel_shape=[1,1]>(uint8[1,4,6,8]~0..9, 1.0, uint8{4}, const int8[6,4,1,1]~-3..3, 1.0, int8{0}, 3.0, uint8{128})
Op<kernel_shape=[1,1]>(uint8[1,4,6,8]~0..9, 1.0, uint8{4}, const uint8[6,4,1,1]~0..6, 1.0, uint8{3}, 3.0, uint8{128})
Op<kernel_shape=[1,1]>(int8[1,4,6,8]~0..9, 1.0, int8{4}, const int8[6,4,1,1]~-3..3, 1.0, int8{0}, 3.0, int8{0})
== QLinearMatMul
Op(uint8[6,8]~0..9, 1.0, uint8{4}, const int8[8,4]~-3..3, 1.0, int8{0}, 3.0, uint8{128})
Op(uint8[6,8]~0..9, 1.0, uint8{4}, const uint8[8,4]~0..6, 1.0, uint8{3}, 3.0, uint8{128})
Op(int8[6,8]~0..9, 1.0, int8{4}, const int8[8,4]~-3..3, 1.0, int8{0}, 3.0, int8{0})
)rows"
