"""Signs that rows which could be read are not what they seem."""
