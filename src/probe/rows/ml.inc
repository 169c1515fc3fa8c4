R"rows(
== ai.onnx.ml.Scaler
Op<offset=[1.0,0.5,-1.0],scale=[2.0,0.5,3.0]>(T[4,3])
== ai.onnx.ml.Normalizer
Op<norm="L1">(T[4,3]~0.5:2)
Op<norm="L2">([4,3]~0.5:2)
Op<norm="MAX">([4,3]~0.5:2)
== ai.onnx.ml.Binarizer
Op<threshold=0.5>(T[4,3])
== ai.onnx.ml.Imputer
Op<imputed_value_floats=[7.0],replaced_value_float=1.0>([4,3]~0..2)
== ai.onnx.ml.ArrayFeatureExtractor
Op(T[4,3], {2,0})
== ai.onnx.ml.FeatureVectorizer
Op<inputdimensions=[3,2]>(T[4,3], T[4,2])
== ai.onnx.ml.OneHotEncoder
Op<cats_int64s=[0,1,2]>(int64[4,1]~0..2)
Op<cats_int64s=[0,1,2]>([4,1]~0..2)
Op<cats_strings=["a","b"]>(fed string[2,1]{"b","a"})
== ai.onnx.ml.LabelEncoder
Op<keys_int64s=[0,1],values_int64s=[5,7]>(int64[6]~0..2)
Op<keys_floats=[0.0,1.0],values_floats=[5.0,7.0]>([6]~0..2)
Op<keys_strings=["a","b"],values_int64s=[5,7]>(fed string[2]{"b","a"})
Op<keys_int64s=[0,1],values_strings=["a","b"]>(int64[6]~0..1)
== ai.onnx.ml.LabelEncoder 1
Op<classes_strings=["a","b"]>(int64[6]~0..1)
== ai.onnx.ml.CategoryMapper
Op<cats_int64s=[0,1],cats_strings=["a","b"]>(int64[6]~0..1)
Op<cats_int64s=[0,1],cats_strings=["a","b"]>(fed string[2]{"b","a"})
== ai.onnx.ml.LinearRegressor
Op<coefficients=[1.0,0.5,-1.0],intercepts=[0.25]>(T[4,3])
== ai.onnx.ml.LinearClassifier
Op:2<classlabels_ints=[0,1,2],coefficients=[1.0,0.5,-1.0,0.25,0.5,-2.0],intercepts=[0.25,0.0,0.5],post_transform="SOFTMAX">(T[4,2])
Op:2<classlabels_ints=[0,1,2],coefficients=[1.0,0.5,-1.0,0.25,0.5,-2.0],intercepts=[0.25,0.0,0.5],post_transform="LOGISTIC">([4,2])
Op:2<classlabels_ints=[0,1,2],coefficients=[1.0,0.5,-1.0,0.25,0.5,-2.0],intercepts=[0.25,0.0,0.5]>([4,2])
== ai.onnx.ml.SVMRegressor
Op<kernel_type="RBF",kernel_params=[0.5,0.0,3.0],n_supports=2,support_vectors=[1.0,0.5,-1.0,0.25],coefficients=[1.0,-0.5],rho=[0.25]>([4,2])
== ai.onnx.ml.SVMClassifier
Op:2<kernel_type="RBF",kernel_params=[0.5,0.0,3.0],classlabels_ints=[0,1],vectors_per_class=[1,1],support_vectors=[1.0,0.5,-1.0,0.25],coefficients=[1.0,-1.0],rho=[0.01]>([4,2])
== ai.onnx.ml.TreeEnsembleRegressor 3
Op<n_targets=1,nodes_treeids=[0,0,0],nodes_nodeids=[0,1,2],nodes_featureids=[1,0,0],nodes_modes=["BRANCH_LEQ","LEAF","LEAF"],nodes_values=[0.1,0.0,0.0],nodes_truenodeids=[1,0,0],nodes_falsenodeids=[2,0,0],target_treeids=[0,0],target_nodeids=[1,2],target_ids=[0,0],target_weights=[1.5,-2.0]>(T[6,2])
== ai.onnx.ml.TreeEnsembleClassifier 3
Op:2<classlabels_int64s=[0,1,2],nodes_treeids=[0,0,0],nodes_nodeids=[0,1,2],nodes_featureids=[1,0,0],nodes_modes=["BRANCH_LEQ","LEAF","LEAF"],nodes_values=[0.1,0.0,0.0],nodes_truenodeids=[1,0,0],nodes_falsenodeids=[2,0,0],class_treeids=[0,0,0,0,0,0],class_nodeids=[1,1,1,2,2,2],class_ids=[0,1,2,0,1,2],class_weights=[0.5,0.25,0.25,0.0,0.25,0.75]>(T[6,2])
== ai.onnx.ml.TreeEnsemble
Op<n_targets=1,tree_roots=[0],nodes_featureids=[1],nodes_modes=uint8[1]{0},nodes_splits=float[1]{0.1},nodes_truenodeids=[0],nodes_falsenodeids=[1],nodes_trueleafs=[1],nodes_falseleafs=[1],leaf_targetids=[0,0],leaf_weights=float[2]{1.5,-2.0}>([6,2])
== ai.onnx.ml.ZipMap
Op<classlabels_int64s=[0,1,2]>([4,3])
)rows"
