"""Small BERT-like models, run on this computer with onnxruntime."""

from rejoinder.notes.encoders.encoder import CORES, Encoder, encoder_for

__all__ = ["CORES", "Encoder", "encoder_for"]
