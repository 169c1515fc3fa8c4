// Operators outside the standard that real models hold, with the signatures that ONNX Runtime gives them.
// Written by hand, in the notation of signature_row.h.

// Experiments that the standard retired.
{"", "Affine", 1, "X:T", "Y:T", "alpha?:float=1.0 beta?:float=0.0", "T=tensor(double,float,float16)", Status::kForeign},
{"", "Crop", 1, "input:T", "output:T", "border?:ints scale?:ints", "T=tensor(double,float,float16)", Status::kForeign},
{"", "DynamicSlice", 1, "data:T starts:Tind ends:Tind axes?:Tind", "output:T", "", "T=tensor(bool,complex128,complex64,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8) Tind=tensor(int32,int64)", Status::kForeign},
{"", "ImageScaler", 1, "input:T", "output:T", "bias?:floats scale?:float=1.0", "T=tensor(double,float,float16)", Status::kForeign},
{"", "ParametricSoftplus", 1, "X:T", "Y:T", "alpha?:float beta?:float", "T=tensor(double,float,float16)", Status::kForeign},
{"", "Scale", 1, "input:T", "output:T", "scale?:float=1.0", "T=tensor(double,float,float16)", Status::kForeign},
{"", "ScaledTanh", 1, "input:T", "output:T", "alpha?:float beta?:float", "T=tensor(double,float,float16)", Status::kForeign},

// Forerunners of standard operators. They are read at older opsets, but are no version to move a model to.
{"", "LayerNormalization", 1, "X:T Scale:V B?:V", "Y:V Mean?:U InvStdDev?:U", "axis?:int=-1 epsilon?:float=1e-05 stash_type?:int=1", "T=tensor(bfloat16,double,float,float16) U=tensor(double,float) V=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"", "MeanVarianceNormalization", 1, "input:T", "output:T", "across_channels?:int=0 normalize_variance?:int=1", "T=tensor(double,float,float16)", Status::kForeign},
{"", "ThresholdedRelu", 1, "X:T", "Y:T", "alpha?:float=1.0", "T=tensor(double,float,float16)", Status::kForeign},

// ONNX Runtime's own.
{"", "SimplifiedLayerNormalization", 1, "X:T scale:V", "Y:V inv_std_var?:U", "axis?:int=-1 epsilon?:float=1e-05 stash_type?:int=1", "T=tensor(bfloat16,double,float,float16) U=tensor(double,float) V=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "Attention", 1, "input:T weights:T bias?:T mask_index?:M past?:T attention_bias?:T past_sequence_length?:M", "output:T present?:T", "do_rotary?:int mask_filter_value?:float num_heads:int past_present_share_buffer?:int qkv_hidden_sizes?:ints rotary_embedding_dim?:int scale?:float unidirectional?:int=0", "M=tensor(int32) T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "BiasGelu", 1, "A:T B:T", "C:T", "", "T=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "EmbedLayerNormalization", 1, "input_ids:T1 segment_ids?:T1 word_embedding:T position_embedding:T segment_embedding?:T gamma:T beta:T mask?:T1 position_ids?:T1", "output:T mask_index?:T1 embedding_sum?:T", "epsilon?:float=1e-12 mask_index_type?:int", "T=tensor(float,float16) T1=tensor(int32)", Status::kForeign},
{"com.microsoft", "FastGelu", 1, "X:T bias?:T", "Y:T", "", "T=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "FusedConv", 1, "X:T W:T B?:T Z?:T", "Y:T", "activation?:string activation_params?:floats auto_pad?:string=NOTSET dilations?:ints group?:int=1 kernel_shape?:ints pads?:ints strides?:ints", "T=tensor(double,float,float16)", Status::kForeign},
{"com.microsoft", "FusedGemm", 1, "A:T B:T C?:T", "Y:T", "activation?:string activation_alpha?:float activation_beta?:float activation_gamma?:float alpha?:float=1.0 beta?:float=1.0 transA?:int=0 transB?:int=0", "T=tensor(double,float,float16,int32,int64,uint32,uint64)", Status::kForeign},
{"com.microsoft", "FusedMatMul", 1, "A:T B:T", "Y:T", "alpha?:float=1.0 transA?:int=0 transB?:int=0 transBatchA?:int=0 transBatchB?:int=0", "T=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "Gelu", 1, "X:T", "Y:T", "", "T=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "GroupQueryAttention", 1, "query:T key?:T value?:T past_key?:T_CACHE past_value?:T_CACHE seqlens_k:M total_sequence_length:M cos_cache?:T sin_cache?:T position_ids?:P attention_bias?:T head_sink?:T k_scale?:S v_scale?:S q_norm_weight?:T k_norm_weight?:T query_seqlens?:M", "output:T present_key?:T_CACHE present_value?:T_CACHE output_qk?:T", "causal?:int=1 do_rotary?:int k_norm_epsilon?:float k_quant_type?:string=NONE kv_cache_bit_width?:int kv_num_heads:int local_window_size?:int=-1 num_heads:int q_norm_epsilon?:float qk_norm_epsilon?:float=1e-06 qk_output?:int=0 rotary_interleaved?:int scale?:float sliding_window_cache?:int=0 smooth_softmax?:int=-1 softcap?:float v_quant_type?:string=NONE", "T=tensor(bfloat16,float,float16) T_CACHE=tensor(bfloat16,float,float16,float8e4m3fn,int8,uint8) M=tensor(int32) P=tensor(int64) S=tensor(float)", Status::kForeign},
{"com.microsoft", "MultiHeadAttention", 1, "query:T key?:T value?:T bias?:T key_padding_mask?:M attention_bias?:T past_key?:T past_value?:T past_sequence_length?:M cache_indirection?:M", "output:T present_key?:T present_value?:T qk?:QK", "mask_filter_value?:float num_heads:int scale?:float unidirectional?:int=0", "M=tensor(int32) QK=tensor(bfloat16,float,float16) T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "QuickGelu", 1, "X:T", "Y:T", "alpha?:float=1.702", "T=tensor(bfloat16,double,float,float16)", Status::kForeign},
{"com.microsoft", "RotaryEmbedding", 1, "input:T position_ids:M cos_cache:T sin_cache:T", "output:T", "interleaved?:int is_packed_batching?:int num_heads?:int rotary_embedding_dim?:int scale?:float", "M=tensor(int64) T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "SkipLayerNormalization", 1, "input:T skip:T gamma:T beta?:T bias?:T", "output:T mean?:U inv_std_var?:U input_skip_bias_sum?:T", "epsilon?:float=1e-12", "T=tensor(bfloat16,float,float16) U=tensor(float)", Status::kForeign},
{"com.microsoft", "SkipSimplifiedLayerNormalization", 1, "input:T skip:T gamma:T bias?:T", "output:T mean?:U inv_std_var?:U input_skip_bias_sum?:T", "epsilon?:float=1e-12", "T=tensor(bfloat16,float,float16) U=tensor(float)", Status::kForeign},

// What ONNX Runtime's quantizer writes.
{"com.microsoft", "DequantizeLinear", 1, "x:T1 x_scale:T2 x_zero_point?:T1", "y:T2", "axis?:int", "T1=tensor(int16,int32,int4,int8,uint16,uint4,uint8) T2=tensor(float,float16)", Status::kForeign},
{"com.microsoft", "DynamicQuantizeLSTM", 1, "X:T W:T2 R:T2 B?:T sequence_lens?:T1 initial_h?:T initial_c?:T P?:T W_scale:T W_zero_point:T2 R_scale:T R_zero_point:T2", "Y?:T Y_h?:T Y_c?:T", "activation_alpha?:floats activation_beta?:floats activations?:strings clip?:float direction?:string=forward hidden_size?:int input_forget?:int=0", "T=tensor(float) T1=tensor(int32) T2=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "DynamicQuantizeMatMul", 1, "A:T1 B:T2 b_scale:T1 b_zero_point?:T2 bias?:T1", "Y:T1", "", "T1=tensor(float) T2=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "MatMulIntegerToFloat", 1, "A:T1 B:T2 a_scale:T3 b_scale:T3 a_zero_point?:T1 b_zero_point?:T2 bias?:T3", "Y:T3", "", "T1=tensor(int8,uint8) T2=tensor(int8,uint8) T3=tensor(float,float16)", Status::kForeign},
{"com.microsoft", "QAttention", 1, "input:T1 weight:T2 bias:T3 input_scale:T3 weight_scale:T3 mask_index?:T4 input_zero_point?:T1 weight_zero_point?:T2 past?:T3", "output:T3 present?:T3", "do_rotary?:int mask_filter_value?:float num_heads:int past_present_share_buffer?:int scale?:float unidirectional?:int=0", "T1=tensor(int8,uint8) T2=tensor(int8,uint8) T3=tensor(float,float16) T4=tensor(int32)", Status::kForeign},
{"com.microsoft", "QEmbedLayerNormalization", 1, "input_ids:T1 segment_ids?:T1 word_embedding_quant:T2 position_embedding_quant:T2 segment_embedding?:T2 gamma_quant:T2 beta_quant:T2 mask?:T1 word_embedding_scale:T position_embedding_scale:T segment_embedding_scale?:T gamma_scale:T beta_scale:T word_embedding_zero_point:T2 position_embedding_zero_point:T2 segment_embedding_zero_point?:T2 gamma_zero_point:T2 beta_zero_point:T2", "layernorm_out:T mask_index_out:T1", "epsilon?:float=1e-12", "T1=tensor(int32) T2=tensor(int8,uint8) T=tensor(float)", Status::kForeign},
{"com.microsoft", "QGemm", 1, "A:TA a_scale:T a_zero_point:TA B:TB b_scale:T b_zero_point:TB C?:TC y_scale?:T y_zero_point?:TYZ", "Y:TY", "alpha?:float=1.0 transA?:int=0 transB?:int=0", "T=tensor(float) TA=tensor(int8,uint8) TB=tensor(int8,uint8) TC=tensor(int32) TYZ=tensor(int8,uint8) TY=tensor(float,int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearAdd", 1, "A:T A_scale:tensor(float) A_zero_point?:T B:T B_scale:tensor(float) B_zero_point?:T C_scale:tensor(float) C_zero_point?:T", "C:T", "", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearAveragePool", 1, "X:T x_scale:tensor(float) x_zero_point?:T y_scale:tensor(float) y_zero_point?:T", "Y:T", "auto_pad?:string=NOTSET ceil_mode?:int=0 channels_last?:int=0 count_include_pad?:int=0 kernel_shape:ints pads?:ints strides?:ints", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearConcat", 1, "Y_scale:TF Y_zero_point:T8 inputs+~:TV", "Y:T8", "axis:int", "T8=tensor(int8,uint8) TF=tensor(float) TV=tensor(float,int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearGlobalAveragePool", 1, "X:T x_scale:tensor(float) x_zero_point:T y_scale:tensor(float) y_zero_point:T", "Y:T", "channels_last?:int=0", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearLeakyRelu", 1, "X:T X_scale:tensor(float) X_zero_point?:T Y_scale:tensor(float) Y_zero_point?:T", "Y:T", "alpha?:float=0.01", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearMul", 1, "A:T A_scale:tensor(float) A_zero_point?:T B:T B_scale:tensor(float) B_zero_point?:T C_scale:tensor(float) C_zero_point?:T", "C:T", "", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearSigmoid", 1, "X:T X_scale:tensor(float) X_zero_point?:T Y_scale:tensor(float) Y_zero_point?:T", "Y:T", "", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearSoftmax", 1, "X:T X_scale:tensor(float) x_zero_point?:T y_scale:tensor(float) y_zero_point:T", "Y:T", "axis?:int=-1 opset:int", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearWhere", 1, "condition:B X:T x_scale:TF x_zero_point:T Y:T y_scale:TF y_zero_point:T z_scale:TF z_zero_point:T", "Z:T", "", "B=tensor(bool) TF=tensor(float) T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QuantizeLinear", 1, "x:T1 y_scale:T1 y_zero_point?:T2", "y:T2", "axis?:int", "T1=tensor(float,float16) T2=tensor(int16,int4,int8,uint16,uint4,uint8)", Status::kForeign},

// What ONNX Runtime's weight-only quantizers write.
{"com.microsoft", "GatherBlockQuantized", 1, "data:T1 indices:Tind scales:T2 zero_points?:T1", "output:T2", "bits?:int=4 block_size?:int=128 gather_axis?:int=0 quantize_axis?:int=1", "T1=tensor(float4e2m1,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int4,uint4,uint8) T2=tensor(bfloat16,float,float16) Tind=tensor(int32,int64)", Status::kForeign},
{"com.microsoft", "MatMulBnb4", 1, "A:T1 B:T2 absmax:T1", "Y:T1", "K:int N:int block_size:int quant_type:int training_mode?:int=0 transB?:int=1", "T1=tensor(bfloat16,float,float16) T2=tensor(uint8)", Status::kForeign},
{"com.microsoft", "MatMulNBits", 1, "A:T1 B:T2 scales:T1 zero_points?:T3 g_idx?:T4 bias?:T1", "Y:T1", "K:int N:int accuracy_level?:int=0 bits?:int=4 block_size:int weight_prepacked?:int=0", "T1=tensor(bfloat16,float,float16) T2=tensor(uint8) T3=tensor(bfloat16,float,float16,uint8) T4=tensor(int32)", Status::kForeign},

// What ONNX Runtime writes when it saves a model that it has optimized for a CPU.
{"com.microsoft", "NhwcMaxPool", 1, "x:T", "y:T", "auto_pad?:string=NOTSET ceil_mode?:int=0 dilations?:ints kernel_shape:ints pads?:ints strides?:ints", "T=tensor(int8,uint8)", Status::kForeign},
{"com.microsoft", "QLinearConv", 1, "x:T1 x_scale:tensor(float) x_zero_point:T1 w:T2 w_scale:tensor(float) w_zero_point:T2 y_scale:tensor(float) y_zero_point:T3 B?:T4", "y:T3", "auto_pad?:string=NOTSET channels_last?:int=0 dilations?:ints group?:int=1 kernel_shape?:ints pads?:ints strides?:ints", "T1=tensor(int8,uint8) T2=tensor(int8,uint8) T3=tensor(int8,uint8) T4=tensor(int32)", Status::kForeign},
{"com.microsoft.nchwc", "AveragePool", 1, "X:T", "Y:T", "auto_pad?:string=NOTSET ceil_mode?:int=0 count_include_pad?:int=0 dilations?:ints kernel_shape:ints pads?:ints strides?:ints", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "Conv", 1, "X:T W:T B?:T Sum?:T", "Y:T", "activation?:string activation_params?:floats auto_pad?:string=NOTSET dilations?:ints group?:int=1 kernel_shape?:ints pads?:ints strides?:ints", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "GlobalAveragePool", 1, "X:T", "Y:T", "", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "GlobalMaxPool", 1, "X:T", "Y:T", "", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "MaxPool", 1, "X:T", "Y:T", "auto_pad?:string=NOTSET ceil_mode?:int=0 dilations?:ints kernel_shape:ints pads?:ints storage_order?:int=0 strides?:ints", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "ReorderInput", 1, "X:T", "Y:T", "channels_last?:int=0", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "ReorderOutput", 1, "X:T", "Y:T", "channels?:int=0 channels_last?:int=0", "T=tensor(float)", Status::kForeign},
{"com.microsoft.nchwc", "Upsample", 1, "X:T", "Y:T", "coordinate_transformation_mode?:string=asymmetric mode?:string=nearest scales?:ints", "T=tensor(float)", Status::kForeign},

// What ONNX Runtime's transformer optimizer writes for GPUs.
{"com.microsoft", "BiasAdd", 1, "X:T bias:T skip:T", "Y:T", "", "T=tensor(float,float16)", Status::kForeign},
{"com.microsoft", "BiasSplitGelu", 1, "X:T bias:T", "Y:T", "", "T=tensor(float,float16)", Status::kForeign},
{"com.microsoft", "GemmFastGelu", 1, "X:T W:T bias?:T", "Y:T", "", "T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "GroupNorm", 1, "X:T gamma:M beta:M", "Y:T", "activation:int channels_last?:int=1 epsilon?:float=1e-05 groups:int", "T=tensor(float,float16) M=tensor(float,float16)", Status::kForeign},
{"com.microsoft", "NhwcConv", 1, "X:T W:T B?:T", "Y:T", "auto_pad?:string=NOTSET dilations?:ints group?:int=1 kernel_shape?:ints pads?:ints strides?:ints", "T=tensor(double,float,float16)", Status::kForeign},
{"com.microsoft", "RelativePositionBias", 1, "bias_table:T query_length:U key_length:U", "output:T", "is_bidirectional?:int=0 max_distance:int", "T=tensor(float,float16) U=tensor(int64)", Status::kForeign},
{"com.microsoft", "SkipGroupNorm", 1, "X:T gamma:M beta:M skip:T bias?:T", "Y:T S?:T", "activation:int channels_last?:int=1 epsilon?:float=1e-05 groups:int", "T=tensor(float,float16) M=tensor(float,float16)", Status::kForeign},

// What the model builder of onnxruntime-genai writes.
{"com.microsoft", "CausalConvWithState", 1, "input:T weight:T bias?:T past_state?:T", "output:T present_state:T state_update?:T", "activation?:string=none channels_last?:int=0 dilation?:int=1 input_channel_offset?:int=0 input_channels?:int=0 ndim?:int=1 state_channels_last?:int=-1 state_length?:int=0 state_update_capacity?:int=0 state_window?:int=0", "T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "GatedAdd", 1, "X:T Y:T gate:T gate_weight?:T", "output:T", "", "T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "GatedRMSNorm", 1, "X:T scale:T gate:T", "Y:T", "activation?:string=silu epsilon?:float=1e-05", "T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "LinearAttention", 1, "query:T key:T value:T past_state?:S decay?:T beta?:T", "output:T present_state:S", "chunk_size?:int=64 kv_num_heads:int q_num_heads:int scale?:float=0.0 state_window?:int=0 update_rule?:string=gated_delta", "T=tensor(bfloat16,float,float16) S=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "LinearAttentionGate", 1, "a:T dt_bias:TF decay_scale:TF b?:T", "decay:T beta?:T", "", "T=tensor(bfloat16,float,float16) TF=tensor(float)", Status::kForeign},
{"com.microsoft", "MRotaryEmbedding", 1, "input:T position_ids:M cos_cache:T sin_cache:T", "output:T", "interleaved?:int is_packed_batching?:int mrope_layout?:int mrope_section:ints num_heads?:int rotary_embedding_dim?:int scale?:float", "T=tensor(bfloat16,float,float16) M=tensor(int64)", Status::kForeign},
{"com.microsoft", "MoE", 1, "input:T router_probs:T fc1_experts_weights:T fc1_experts_bias?:T fc2_experts_weights:T fc2_experts_bias?:T fc3_experts_weights?:T fc3_experts_bias?:T", "output:T", "activation_alpha?:float=1.0 activation_beta?:float=0.0 activation_type?:string=relu k?:int=1 normalize_routing_weights?:int=0 swiglu_fusion?:int=0 swiglu_limit?:float swiglu_limit_after_activation?:int=0 use_sparse_mixer?:int=0", "T=tensor(bfloat16,float,float16)", Status::kForeign},
{"com.microsoft", "QMoE", 1, "input:T router_probs:T fc1_experts_weights:T1 fc1_scales?:T2 fc1_experts_bias?:T fc2_experts_weights:T1 fc2_scales?:T2 fc2_experts_bias?:T fc3_experts_weights?:T1 fc3_scales?:T2 fc3_experts_bias?:T fc1_zero_points?:T1 fc2_zero_points?:T1 fc3_zero_points?:T1 router_weights?:T fc1_global_scale?:T4 fc2_global_scale?:T4 fc1_act_scale?:T4 fc2_act_scale?:T4 fc1_act_block_scale?:T2 fc2_act_block_scale?:T2", "output:T", "accuracy_level?:int=0 activation_alpha?:float=1.0 activation_beta?:float=0.0 activation_type?:string=relu block_size?:int expert_weight_bits?:int=4 fc1_expert_weight_bits?:int fc2_expert_weight_bits?:int fc3_expert_weight_bits?:int k?:int=1 normalize_routing_weights?:int=0 quant_type?:string=int swiglu_fusion?:int=0 swiglu_limit?:float swiglu_limit_after_activation?:int=0 use_sparse_mixer?:int=0 weights_prepacked?:int=-1", "T=tensor(bfloat16,float,float16) T1=tensor(float8e4m3fn,uint8) T2=tensor(bfloat16,float,float16,float8e4m3fn,float8e8m0) T4=tensor(float)", Status::kForeign},

// What skl2onnx writes.
{"com.microsoft", "CDist", 1, "A:T B:T", "C:T", "metric?:string=sqeuclidean", "T=tensor(double,float)", Status::kForeign},
{"com.microsoft", "MurmurHash3", 1, "X:T1", "Y:T2", "positive?:int=1 seed?:int=0", "T1=tensor(double,float,int32,int64,string,uint32,uint64) T2=tensor(int32,uint32)", Status::kForeign},
{"com.microsoft", "Tokenizer", 1, "X:T", "Y:T", "mark:int mincharnum:int pad_value:string separators?:strings tokenexp?:string", "T=tensor(string)", Status::kForeign},
