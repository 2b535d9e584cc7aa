"""Small BERT-like models, run on this computer with onnxruntime."""

from rejoinder.notes.encoders.encoder import Encoder, encoder_for

__all__ = ["Encoder", "encoder_for"]
