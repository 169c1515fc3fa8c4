"""The release whose interface the stand-in follows."""

package_name = "onnxruntime"
__version__ = "1.32.0"
